// With masses w = p/r and v = c q/r at points from a density r, it maximises Σ w log v − v. That is
// the likelihood, but for q's integral being estimated from the same points. So it has the same
// limit, and no noise at all where q can match p. Its Newton steps are those of a Poisson
// regression.
#include <cmath>

#include "importance/autoregression.hpp"
#include "importance/weights.hpp"

namespace radonflow {

using Eigen::ArrayXd;

void Autoregression::refine(const MatrixView& all_points, const Vector& all_weights,
                            const Vector& log_measure) {
  constexpr int most_steps = 6, most_halvings = 4;
  constexpr Index most_parameters = 1500;
  constexpr double tolerance = 0.004, least_support = 0.6, slack = 2;
  Index size = 1;  // log c comes first
  for (const Regression& each : regressions_) size += each.parameters();
  const double support = effective_size(all_weights);
  if (size > most_parameters || support < least_support * size + 20) return;

  const Vector both = all_weights + shares_of(log_measure + log_gaussian(all_points));
  const auto [rows, gap] = thinned_rows(both, 1500 + 4 * size);
  const Matrix points = all_points(rows, Eigen::indexing::all);
  const ArrayXd raised = (gap / both(rows).array()).max(1.0);
  const ArrayXd weights = all_weights(rows).array() * raised;
  const ArrayXd offsets = log_measure(rows).array() + raised.log();
  Inputs inputs(dim(), points.rows());
  const Matrix seen = turned(points, turns_);
  for (Index j = 0; j < dim(); ++j) inputs.set(j, (seen.col(j).array() - centre_[j]) / scale_[j]);

  struct Trial {
    Autoregression map;
    ArrayXd masses;
    double merit, likelihood;
  };
  const auto judged = [&](Autoregression map) {
    const Vector log_masses = map.log_gaussian(points) + offsets.matrix();
    const double likelihood = weights.matrix().dot(log_masses) / weights.sum();
    return Trial{std::move(map), shares_of(log_masses) * weights.sum(),
                 likelihood - log_sum(log_masses), likelihood};
  };
  Trial best = judged(*this);
  // Mass may move to where no point has been, as into a funnel's neck, but only so much at a time.
  const double least_likelihood = best.likelihood - slack;
  Matrix slopes(size + 1, points.rows());
  for (int step = 0; step < most_steps; ++step) {
    const ArrayXd roots = ((best.masses + weights) / 2).sqrt() + 1e-100;
    slopes.row(0) = roots;
    for (Index first = 1; const Regression& each : best.map.regressions_) {
      each.differentiate(inputs, each.from_target(inputs), roots,
                         slopes.middleRows(first, each.parameters()));
      first += each.parameters();
    }
    slopes.row(size) = (weights - best.masses) / roots;
    Vector move = least_squares_step(slopes);
    const double before = best.merit;
    for (int halving = 0; halving < most_halvings && best.merit == before; ++halving, move /= 2) {
      Autoregression map = best.map;
      for (Index first = 1; Regression & each : map.regressions_) {
        each.shift(move.segment(first, each.parameters()));
        first += each.parameters();
      }
      Trial trial = judged(std::move(map));
      if (trial.merit > before && trial.likelihood > least_likelihood) best = std::move(trial);
    }
    if (best.merit - before < tolerance) break;
  }
  *this = std::move(best.map);
}

}  // namespace radonflow
