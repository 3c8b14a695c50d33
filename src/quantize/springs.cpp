#include "quantize/springs.hpp"

#include <algorithm>

#include "backend/products.hpp"
#include "balancing/joint_law.hpp"
#include "quantize/cells.hpp"

namespace radonflow::compression {

RankSprings::RankSprings(Vector goals, double stiffness)
    : goals_(std::move(goals)), weights_(goals_.size()), moment_stiffness_(10 * stiffness) {
  std::sort(goals_.begin(), goals_.end());
  // With f²/F(1 − F), a spring's energy is the squared error that it lets into the distribution
  // function, relative to that of independent draws. Tails need a floor, and atoms a cap.
  const Index n = goals_.size();
  for (Index rank = 0; rank < n; ++rank) {
    const Index low = std::max<Index>(rank - 2, 0), high = std::min(rank + 2, n - 1);
    const double level = (static_cast<double>(rank) + 0.5) / n;
    const double density =
        static_cast<double>(high - low) / n / (goals_[high] - goals_[low] + 1e-9);
    weights_[rank] =
        stiffness / n * std::clamp(density * density / (level * (1 - level)), 0.2, 10.0);
  }
}

double RankSprings::energy(const Vector& x, Vector& gradient) const {
  const auto n = static_cast<double>(x.size());
  const double mean = goals_.mean();
  const Eigen::ArrayXd squares = (goals_.array() - mean).square(), offsets = x.array() - mean;
  const double square_weight = squares.mean() / std::max(squares.square().mean(), 1e-6);
  const double mean_error = offsets.mean();
  const double square_error = offsets.square().mean() - squares.mean();
  gradient = 2 / n * moment_stiffness_ * (mean_error + 2 * square_weight * square_error * offsets);
  const IndexVector order = ranking(x);
  const Vector stretch = x(order) - goals_, pulls = weights_.cwiseProduct(stretch);
  gradient(order) += 2 * pulls;
  return stretch.dot(pulls) + moment_stiffness_ * (mean_error * mean_error +
                                                   square_weight * square_error * square_error);
}

ProductSprings::ProductSprings(const Draws& draws, const Coordinates& coordinates,
                               double stiffness) {
  const Shortlist many = draws.plenty();
  const Matrix points = coordinates.points(draws.values, many.rows);
  goals_ = balancing::second_moments(points, many.weights);
  const Matrix squares = balancing::second_moments(points.cwiseAbs2(), many.weights);
  stiffnesses_ = stiffness / static_cast<double>(goals_.rows()) / squares.array().max(1.0);
  stiffnesses_.diagonal().setZero();
}

double ProductSprings::add_energy(const Matrix& points, Matrix& gradient) const {
  const auto n = static_cast<double>(points.rows());
  const Matrix errors = backend::product(backend::transposed(points), points) / n - goals_;
  const Matrix pulls = stiffnesses_.cwiseProduct(errors);
  backend::add_product(4 / n, points, pulls, gradient);
  return errors.cwiseProduct(pulls).sum();
}

}  // namespace radonflow::compression
