#include "quantize/scores.hpp"

#include <cmath>

#include "backend/threads.hpp"
#include "core/checks.hpp"
#include "quantize/scaling.hpp"
#include "solvers/lbfgs.hpp"

namespace radonflow::compression {

Matrix scores_of_draws(const Target& target, const MatrixView& draws, Vector& weights) {
  require(target.dim() == draws.cols(), "the draws have ", draws.cols(),
          " columns, but the target for scores has dimension ", target.dim());
  Vector log_density(draws.rows());
  Matrix scores(draws.rows(), draws.cols());
  target.evaluate(draws, log_density, scores);
  for (Index row = 0; row < draws.rows(); ++row) {
    if (log_density[row] != -INFINITY) continue;
    weights[row] = 0;
    scores.row(row).setZero();
  }
  require(weights.sum() > 0, "the target for scores has zero density at every draw");
  require_points("scores", scores);
  weights /= weights.sum();
  return scores;
}

Vector stein_weights(const MatrixView& draws, const MatrixView& scores, const Vector& weights) {
  const Index dim = draws.cols();
  const Scaling scaling(draws, weights);
  Matrix terms(draws.rows(), 2 * dim);  // each has mean zero under the target
  terms.leftCols(dim) = scaling.apply_to_scores(scores);
  terms.rightCols(dim) = terms.leftCols(dim).cwiseProduct(scaling.apply(draws)).array() + 1;
  terms = terms * Scaling(terms, weights).inverse_scales().asDiagonal();

  // The dual problem: minimise log Σ w exp(λ·terms), with a ridge for when draws are few.
  const double ridge = 1e-5 + std::pow(4.0 * dim * weights.squaredNorm(), 2);
  const Vector log_weights = weights.array().log();
  Vector tilted;
  const auto dual = [&](const Matrix& lambda, Matrix& gradient) {
    backend::check_interrupt();
    tilted = log_weights + terms * lambda.row(0).transpose();
    const double largest = tilted.maxCoeff();
    tilted = (tilted.array() - largest).max(-600.0).exp();
    const double total = tilted.sum();
    tilted = (weights.array() > 0).select(tilted / total, 0);
    gradient.row(0) = tilted.transpose() * terms + ridge * lambda.row(0);
    return largest + std::log(total) + ridge / 2 * lambda.squaredNorm();
  };
  Lbfgs search(dual, Matrix::Zero(1, 2 * dim), 0.01);
  for (int step = 0; step < 100; ++step) {
    const double before = search.value();
    if (!search.step() || (step > 5 && before - search.value() < 1e-9)) break;
  }
  Matrix unused(1, 2 * dim);
  dual(search.x(), unused);
  require(tilted.squaredNorm() < 100 * weights.squaredNorm(),
          "scores contradict the draws: under 1% of the draws fit them. Scores must be the "
          "gradient of the log density that the draws follow, on the same scale");
  return tilted;
}

}  // namespace radonflow::compression
