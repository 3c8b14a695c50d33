#include "quantize/parts.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "backend/threads.hpp"
#include "core/checks.hpp"
#include "quantize/compression.hpp"

namespace radonflow::compression {
namespace {

constexpr Index most_points_in_a_part = 2048;

struct Part {
  IndexVector rows;
  Matrix draws;
  Request request;
};

/// Those that have a free row. Each copy of a fixed row is dealt apart, with its share of the
/// weight.
std::vector<Part> deal(const MatrixView& draws, const Request& whole) {
  Random random(whole.seed);
  Vector weights = whole.weights, copies = Vector::Zero(weights.size());
  for (const Index row : whole.fixed) ++copies[row];
  weights.array() /= copies.array().max(1.0);
  std::vector<Index> open;
  for (const Index row : random.permutation(draws.rows())) {
    if (weights[row] > 0 && copies[row] == 0) open.push_back(row);
  }
  const IndexVector fixed = whole.fixed(random.permutation(whole.fixed.size()));

  const Index count = backend::block_count(whole.n, most_points_in_a_part), rows = std::ssize(open);
  std::vector<Part> parts;
  double due = 0;
  for (Index p = 0, left = whole.free(); p < count; ++p) {
    backend::check_interrupt();
    const Index first = rows * p / count, end = rows * (p + 1) / count;
    const Index first_fixed = fixed.size() * p / count,
                held = fixed.size() * (p + 1) / count - first_fixed;
    std::sort(open.begin() + first, open.begin() + end);
    IndexVector own(held + end - first);
    own << fixed.segment(first_fixed, held),
        Eigen::Map<IndexVector>(open.data() + first, end - first);

    // Its share follows its weight, as far as no part needs more points than it has rows.
    due += weights(own).sum() * static_cast<double>(whole.n) - static_cast<double>(held);
    const Index free = std::clamp<Index>(std::llround(due), std::max<Index>(0, left - (rows - end)),
                                         std::min(end - first, left));
    due -= static_cast<double>(free);
    left -= free;
    if (free == 0) continue;
    parts.push_back({own,
                     large_matrix(own.size(), draws.cols()),
                     {.weights = normalised_weights("weights", weights(own), own.size()),
                      .n = held + free,
                      .fixed = IndexVector::LinSpaced(held, 0, held - 1),
                      .seed = random.stream(p).bits()}});
    parts.back().draws = draws(own, Eigen::indexing::all);
  }
  return parts;
}

class InParts final : public Compression {
 public:
  InParts(const MatrixView& draws, const Request& request, std::string method, Output output,
          StartPart start_part)
      : Compression(std::move(method)),
        start_part_(std::move(start_part)),
        parts_(deal(draws, request)),
        fixed_points_(draws(request.fixed, Eigen::indexing::all)),
        fixed_rows_(output == Output::rows ? request.fixed : IndexVector()),
        kept_(request.kept) {}

 private:
  void advance(State& state) override {
    if (state.steps == 0) {
      state.points = fixed_points_;
      state.indices = fixed_rows_;
    }
    if (parts_.empty()) return finish(Status::converged, "every point was settled", state);
    const Part& part = parts_[done_];
    if (!run_) run_.emplace(start_part_(part.draws, part.request));
    state.message = text("part ", done_ + 1, " of ", parts_.size());
    if (run_->step()) return;

    const State& finished = run_->state();
    const Index points = part.request.free(), rows = std::min(points, finished.indices.size());
    state.points.conservativeResize(state.points.rows() + points, Eigen::NoChange);
    state.points.bottomRows(points) = finished.points.bottomRows(points);
    state.indices.conservativeResize(state.indices.size() + rows);
    state.indices.tail(rows) = part.rows(finished.indices.tail(rows));
    if (++done_ == parts_.size()) finish(finished.status, finished.message, state);
    run_.reset();
  }

  void finish(Status status, const std::string& message, State& state) const {
    if (state.indices.size() > 0) sort_by_index(kept_, state);
    state.stop(status, message);
  }

  StartPart start_part_;
  std::vector<Part> parts_;
  Matrix fixed_points_;
  IndexVector fixed_rows_;
  Index kept_;
  size_t done_ = 0;
  std::optional<Run> run_;
};

}  // namespace

void sort_by_index(Index first, State& state) {
  IndexVector order = IndexVector::LinSpaced(state.indices.size(), 0, state.indices.size() - 1);
  std::sort(order.begin() + first, order.end(),
            [&](Index a, Index b) { return state.indices[a] < state.indices[b]; });
  state.points = Matrix(state.points(order, Eigen::indexing::all));
  state.indices = IndexVector(state.indices(order));
}

std::unique_ptr<Solver> in_parts(const MatrixView& draws, const Request& request,
                                 std::string method, Output output, StartPart start_part) {
  const Index open = (request.open_weights().array() > 0).count();
  require(request.free() <= open, request.free(), " more points are needed, but only ", open,
          " rows are left");
  if (request.n <= most_points_in_a_part && request.free() > 0) return start_part(draws, request);
  return std::make_unique<InParts>(draws, request, std::move(method), output,
                                   std::move(start_part));
}

}  // namespace radonflow::compression
