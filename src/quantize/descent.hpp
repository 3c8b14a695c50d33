// The solver that runs L-BFGS on free points.
#pragma once

#include <vector>

#include "quantize/placement.hpp"
#include "solvers/lbfgs.hpp"

namespace radonflow::compression {

class Descent : public Compression {
 public:
  /// It has converged when `window` steps lower the objective by less than `least_gain` of itself.
  struct Patience {
    Index window;
    double least_gain;
    Index most_steps;
  };

  Descent(Placement placement, std::shared_ptr<const Discrepancy> discrepancy, Patience patience);

  void persist(Archive& archive) final;
  void go_on_from(const Particles& regions) override;

 protected:
  /// The squared discrepancy less its constant, with its gradient.
  virtual double objective(const Matrix& points, Matrix& gradient) const;

  /// Puts the points in the state, at the start and after every step.
  virtual void publish(const Matrix& points, bool is_start, State& state) const;

  [[nodiscard]] const Placement& placement() const { return placement_; }

 private:
  void advance(State& state) final;
  [[nodiscard]] bool resumes_by_replay() const final { return false; }
  [[nodiscard]] Lbfgs::Objective bound_objective() const;
  void begin();
  void stop_if_done(bool moved, State& state) const;

  Placement placement_;
  std::shared_ptr<const Discrepancy> discrepancy_;
  Patience patience_;
  Vector weights_;
  double constant_ = 0;
  std::optional<Lbfgs> search_;
  std::vector<double> values_;
};

}  // namespace radonflow::compression
