#include "maps/least_squares.hpp"

#include <Eigen/Cholesky>
#include <cmath>

#include "backend/elementwise.hpp"
#include "backend/products.hpp"

namespace radonflow {
namespace {

/// The lower half of rows · rowsᵀ.
void gram_of(const MatrixView& rows, Matrix& gram) {
  constexpr Index strip = 32;
  const Index size = rows.rows();
  gram.resize(size, size);
  for (Index left = 0; left < size; left += strip) {
    const Index width = std::min(strip, size - left);
    backend::multiply(rows.bottomRows(size - left),
                      backend::transposed(rows.middleRows(left, width)),
                      gram.block(left, left, size - left, width));
  }
}

}  // namespace

double robust_cost(const VectorView& residuals) {
  Vector costs = residuals.cwiseAbs2();
  backend::apply_log1p(costs);
  const double cost = costs.mean();
  return std::isfinite(cost) ? cost : HUGE_VAL;
}

double LeastSquares::minimise(Vector& parameters, int most_steps, double tolerance) {
  constexpr double least_damping = 1e-13, first_damping = 1e-4;
  constexpr int most_attempts = 5;
  const Index size = parameters.size();
  const Vector start = parameters;
  const Vector* errors = &residuals(parameters);
  const Index count = errors->size();
  double cost = robust_cost(*errors), damping = least_damping;
  thread_local backend::Scratch scratch;
  Matrix gram;
  for (int step = 0; step < most_steps && cost > tolerance && cost < HUGE_VAL; ++step) {
    const Vector weights = (1 + errors->array().square()).rsqrt();
    auto rows = scratch.matrix(size + 1, count);
    jacobian(parameters, weights, rows.topRows(size));
    rows.row(size) = errors->cwiseProduct(weights);
    gram_of(rows, gram);
    const double prior = std::min(cost, 1.0) * std::min(1.0, count / 256.0);
    const Vector slope = gram.row(size).head(size).transpose() + prior * (parameters - start);

    const double before = cost;
    for (int attempt = 0; attempt < most_attempts && cost == before; ++attempt) {
      Eigen::MatrixXd normal = gram.topLeftCorner(size, size);
      normal.diagonal() = normal.diagonal().array() * (1 + damping) + prior;
      const Vector trial =
          parameters - Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>>(normal).solve(slope);
      errors = &residuals(trial);
      const double found = robust_cost(*errors);
      const double penalty =
          prior * ((trial - start).squaredNorm() - (parameters - start).squaredNorm()) / count;
      if (found + penalty < cost) {
        parameters = trial;
        cost = found;
        damping = std::max(damping / 30, least_damping);
      } else {
        damping = std::max(30 * damping, first_damping);
      }
    }
    if (cost == before) residuals(parameters);
    if (before - cost < std::max(tolerance, 0.05 * std::min(before, 1.0))) break;
  }
  return cost;
}

}  // namespace radonflow
