#include <array>
#include <chrono>
#include <limits>

#include "backend/threads.hpp"
#include "core/checks.hpp"
#include "radonflow/solver.hpp"

namespace radonflow {
namespace {

constexpr size_t longest_history = 2048;

// In the order of the ordinals that version 1 stored.
constexpr std::array<std::pair<Status, std::string_view>, 5> status_names{
    {{Status::running, "running"},
     {Status::converged, "converged"},
     {Status::not_converged, "not converged"},
     {Status::completed, "completed"},
     {Status::interrupted, "interrupted"}}};

void persist_status(Archive& archive, Status& status) {
  std::string stored;
  for (const auto& [value, name] : status_names) {
    if (value == status) stored = name;
  }
  archive("status", stored);
  for (char ordinal = 0; const auto& [value, name] : status_names) {
    status = value;
    if (stored == name || stored == std::string(1, ordinal++)) return;
  }
  require(false, "the checkpoint has the unknown status '", stored, "'");
}

}  // namespace

void State::record(std::initializer_list<std::pair<const char*, double>> values) {
  Index spacing = 1;
  while (steps / spacing >= static_cast<Index>(longest_history)) spacing *= 2;
  if (steps % spacing != 0) return;

  std::vector<double>& recorded_steps = history["step"];
  if (recorded_steps.size() >= longest_history) {
    for (auto& [name, series] : history) {
      for (size_t i = 0; 2 * i < series.size(); ++i) series[i] = series[2 * i];
      series.resize((series.size() + 1) / 2);
    }
  }
  recorded_steps.push_back(static_cast<double>(steps));
  history["n_gradients"].push_back(static_cast<double>(n_gradients));
  for (const auto& [name, value] : values) history.try_emplace(name);
  for (auto& [name, series] : history) {
    series.resize(recorded_steps.size(), std::numeric_limits<double>::quiet_NaN());
  }
  for (const auto& [name, value] : values) history[name].back() = value;
}

void State::stop(Status final_status, std::string reason) {
  status = final_status;
  message = std::move(reason);
}

void State::persist(Archive& archive) {
  Particles::persist(archive);
  archive("indices", indices);
  persist_status(archive, status);
  archive("method", method);
  archive("message", message);
  archive("steps", steps);
  archive("n_gradients", n_gradients);
  std::vector<std::string> names;
  for (const auto& [name, series] : history) names.push_back(name);
  archive("history_names", names);
  for (const std::string& name : names) archive("history/" + name, history[name]);
  archive.if_present("trajectory", trajectory);
  archive.if_present("is_warming_up", is_warming_up);
  archive("log_evidence", log_evidence);
  archive.if_present("accuracy", accuracy);
  archive.if_present("shared_error", shared_error);
}

void Frame::persist(Archive& archive) {
  archive("step", step);
  archive("points", points);
  archive("weights", weights);
}

void Run::keep_trajectory(Index spacing) {
  require(spacing >= 0, "trajectory must not be negative, but is ", spacing);
  frame_spacing_ = spacing;
}

void Run::keep_frame() {
  std::vector<Frame>& frames = state_.trajectory;
  if (state_.is_warming_up) return;
  const bool is_due = frames.empty() || (state_.steps - frames[0].step) % frame_spacing_ == 0;
  if (!is_due && state_.status == Status::running) return;
  if (frames.size() == frames.capacity()) {  // room to double, and for the result's copy
    require_memory(4.0 * sizeof(double) * frames.size() * state_.points.size(), "the trajectory",
                   "Keep fewer of its steps");
  }
  frames.push_back({state_.steps, state_.points, state_.weights});
}

bool Run::step() {
  if (state_.status != Status::running) return false;
  backend::check_interrupt();
  solver_->step(state_);
  if (frame_spacing_ > 0) keep_frame();
  ++state_.steps;
  if (changed_revision_ && state_.status != Status::running) {
    state_.message += " (resumed from a checkpoint of another version)";
  }
  return state_.status == Status::running;
}

bool Run::advance(double seconds) {
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + std::chrono::duration<double>(seconds);
  while (step()) {
    if (Clock::now() >= deadline) return true;
  }
  return false;
}

Result Run::finish(const Callback& callback) {
  for (bool running = true; running;) {
    running = step();
    if (callback && !callback(state_) && running) {
      Result result = state_;
      result.stop(Status::interrupted, "the callback asked to stop");
      return result;
    }
  }
  return state_;
}

Snapshot Run::snapshot() {
  Snapshot snapshot;
  Archive archive = Archive::saving_to(snapshot);
  persist(archive);
  return snapshot;
}

bool Run::restore(const Snapshot& snapshot) {
  Archive archive = Archive::restoring_from(snapshot);
  return persist(archive);
}

bool Run::persist(Archive& archive) {
  std::string revision;
  Particles regions;
  if (archive.restoring()) {
    state_ = {};
  } else {
    revision = solver_->revision();
    regions = solver_->regions();
  }
  state_.persist(archive);
  archive.if_present("changed_revision", changed_revision_);
  archive.if_present("revision", revision);
  if (state_.status != Status::running) return true;

  archive.if_present("regions", regions);
  if (revision == solver_->revision()) {
    archive("solver", *solver_);
    return true;
  }
  if (state_.steps == 0) return true;
  solver_->go_on_from(regions.points.size() > 0 ? regions : state_);
  changed_revision_ = true;
  return false;
}

}  // namespace radonflow
