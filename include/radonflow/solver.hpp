// Everything that iterates is a Solver, and one loop, Run, steps, reports and resumes them all.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "radonflow/archive.hpp"
#include "radonflow/arrays.hpp"

namespace radonflow {

struct Particles {
  Matrix points;       ///< n × d, on the unconstrained scale
  Vector weights;      ///< sum to 1
  Vector log_density;  ///< of the target at each point; empty where there is no target
  Matrix scores;       ///< likewise

  void persist(Archive& archive);
};

enum class Status {
  running,
  converged,
  not_converged,
  completed,  ///< took the steps that were asked for, and claims nothing more
  interrupted
};

/// The particles after one step.
struct Frame {
  Index step = 0;
  Matrix points;
  Vector weights;

  void persist(Archive& archive);
};

struct State : Particles {
  IndexVector indices;  ///< the chosen rows, where points are rows of an input
  Status status = Status::running;
  std::string method;   ///< what produced the points
  std::string message;  ///< what the solver is doing, or why it stopped
  Index steps = 0;
  Index n_gradients = 0;  ///< points at which the target was evaluated

  /// Named series of equal length, among them "step" and "n_gradients". A long run keeps every
  /// second entry, then every fourth, so that its memory stays flat.
  std::map<std::string, std::vector<double>> history;

  /// Empty unless the run keeps one. It leaves out the warm-up.
  std::vector<Frame> trajectory;

  /// Adds an entry to the history. Series that it does not name get NaN.
  void record(std::initializer_list<std::pair<const char*, double>> values);

  void stop(Status final_status, std::string reason);
  [[nodiscard]] bool converged() const { return status == Status::converged; }
};

using Result = State;

class Solver {
 public:
  virtual ~Solver() = default;

  /// Does one short piece of work, and sets `state.status` when there is no more. The first call
  /// gets an empty state. If it throws, `state.points` must still be a usable set.
  virtual void step(State& state) = 0;

  /// Names all that the solver carries from one step to the next, for checkpoints.
  virtual void persist(Archive& archive) = 0;
};

/// Called after each step. Returning false interrupts the run.
using Callback = std::function<bool(const State&)>;

class Run {
 public:
  explicit Run(std::unique_ptr<Solver> solver) : solver_(std::move(solver)) {}

  /// Keeps the first and last particles and those of every `spacing`-th step. Zero keeps none.
  void keep_trajectory(Index spacing);

  /// Takes one step, and returns whether more remain.
  bool step();

  /// Takes at least one step, and more until `seconds` have passed. Returns whether more remain.
  bool advance(double seconds);

  Result finish(const Callback& callback = {});

  [[nodiscard]] const State& state() const { return state_; }

  /// All that is needed to go on from here, with the same bits, in a run of the same arguments.
  [[nodiscard]] Snapshot snapshot();
  void restore(const Snapshot& snapshot);

 private:
  void keep_frame();
  void persist(Archive& archive);

  std::unique_ptr<Solver> solver_;
  Index frame_spacing_ = 0;
  State state_;
};

}  // namespace radonflow
