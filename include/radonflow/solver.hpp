// Everything that iterates is a Solver, and one loop, Run, steps, reports and resumes them all.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "radonflow/archive.hpp"
#include "radonflow/arrays.hpp"
#include "radonflow/estimate.hpp"
#include "radonflow/particles.hpp"

namespace radonflow {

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

/// What a run has come to. All of it lasts: every later release reads it from a snapshot.
struct State : Particles {
  IndexVector indices;  ///< the chosen rows, where points are rows of an input
  Status status = Status::running;
  std::string method;   ///< what produced the points
  std::string message;  ///< what the solver is doing, or why it stopped
  Index steps = 0;
  Index n_gradients = 0;  ///< points at which the target was evaluated
  bool is_warming_up = false;

  std::optional<Estimate> log_evidence;

  /// Empty, or the rows mcse_mean, mcse_sd and r_hat, with a column for each of the target's
  /// constrained values.
  Matrix accuracy;

  /// The relative variance that all points share with the draws behind them.
  double shared_error = 0;

  /// Named series of equal length, among them "step" and "n_gradients". A long run keeps every
  /// second entry, then every fourth, so that its memory stays flat.
  std::map<std::string, std::vector<double>> history;

  /// Empty unless the run keeps one. It leaves out the warm-up.
  std::vector<Frame> trajectory;

  /// Adds an entry to the history. Series that it does not name get NaN.
  void record(std::initializer_list<std::pair<const char*, double>> values);

  void stop(Status final_status, std::string reason);
  [[nodiscard]] bool converged() const { return status == Status::converged; }

  void persist(Archive& archive);
};

using Result = State;

class Solver {
 public:
  virtual ~Solver() = default;

  /// Does one short piece of work, and sets `state.status` when there is no more. The first call
  /// gets an empty state. If it throws, `state.points` must still be a usable set.
  virtual void step(State& state) = 0;

  /// Names all that the solver carries from one step to the next. These fields are disposable: only
  /// a solver of the same `revision` reads them.
  virtual void persist(Archive& archive) = 0;

  /// A name and a number, such as "sampler 2". Raise it whenever the fields or their meaning do.
  [[nodiscard]] virtual std::string revision() const { return {}; }

  /// Points and weights in the target's coordinates for every region found, which last. Empty means
  /// that the state's own cover them all.
  [[nodiscard]] virtual Particles regions() const { return {}; }

  /// Called in place of `persist` when an unfinished run of another revision is restored, with its
  /// `regions` or else its state's particles. There are none if it had none yet. Rely only on their
  /// points and weights. The next step gets that run's state, with its counters and history.
  virtual void go_on_from(const Particles& /*regions*/) {}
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

  [[nodiscard]] Solver& solver() const { return *solver_; }

  /// All that is needed to go on from here in a run of the same arguments: a lasting part, and the
  /// solver's own fields under "solver/".
  [[nodiscard]] Snapshot snapshot();

  /// Returns true if the run will end with the bits of one left alone. It returns false if another
  /// revision of the solver took the snapshot. The run then goes on from the lasting part, and its
  /// last message says so. A finished run is restored as it ended, whatever made it.
  bool restore(const Snapshot& snapshot);

  /// The same through an archive, for a solver that holds a run.
  bool persist(Archive& archive);

 private:
  void keep_frame();

  std::unique_ptr<Solver> solver_;
  Index frame_spacing_ = 0;
  State state_;
  bool changed_revision_ = false;
};

}  // namespace radonflow
