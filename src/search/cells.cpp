#include "search/cells.hpp"

#include <cmath>

#include "core/particles.hpp"
#include "core/statistics.hpp"

namespace radonflow {

Cells::Cells(const std::vector<Region>& regions) {
  for (const Region& region : regions) add(region);
}

void Cells::add(const Region& region) {
  approximations_.push_back(region.map);
  log_masses_.push_back(region.rough_log_mass());
}

// A typical draw of N(0, I) lies d/2 below the summit.
Vector Cells::predict(Index cell, const MatrixView& points) const {
  return approximations_[cell].log_approximation(points).array() + log_masses_[cell] +
         points.cols() / 2.0;
}

Vector Cells::predict(const MatrixView& points) const {
  Vector highest = Vector::Constant(points.rows(), -INFINITY);
  for (Index k = 0; k < std::ssize(approximations_); ++k) {
    const Vector level = predict(k, points);
    highest = (level.array() > highest.array()).select(level, highest);
  }
  return highest;
}

double Cells::rough_share(Index cell) const {
  double total = 0;
  for (const double log_mass : log_masses_) total += std::exp(log_mass - log_masses_[cell]);
  return 1 / total;
}

std::vector<bool> Cells::contains(Index cell, const MatrixView& points) const {
  std::vector<bool> inside(points.rows(), true);
  if (approximations_.size() < 2) return inside;
  const Vector excess = predict(points) - predict(cell, points);
  for (Index i = 0; i < points.rows(); ++i) inside[i] = !(excess[i] > 0);
  return inside;
}

void Cells::persist(Archive& archive) {
  archive("approximations", approximations_);
  archive("log_masses", log_masses_);
}

void TargetInCell::evaluate(const MatrixView& points, VectorSpan log_density,
                            MatrixSpan scores) const {
  target_.evaluate(points, log_density, scores);
  const auto inside = cells_.contains(cell_, points);
  for (Index i = 0; i < points.rows(); ++i) {
    if (inside[i]) continue;
    log_density[i] = -INFINITY;
    scores.row(i).setZero();
  }
}

Mass bridge_mass(const Target& target, const Particles& draws, Index chains, Random random) {
  const auto log_ratios = [](const Particles& z) -> Vector {
    const Vector ratios = z.log_density + 0.5 * z.points.rowwise().squaredNorm();
    return ratios.array().isNaN().select(-INFINITY, ratios);
  };
  const Vector pooled = log_ratios(draws);
  const Vector proposed =
      log_ratios(evaluated(target, random.normal_matrix(pooled.size(), target.dim())));
  double log_mass = quantile(pooled, 0.5);
  Vector from_pool, from_proposal;
  for (int iteration = 0; iteration < 30; ++iteration) {
    from_pool = (1 + (pooled.array() - log_mass).exp()).inverse();
    from_proposal = (1 + (log_mass - proposed.array()).exp()).inverse();
    const double change = std::log((from_proposal.mean() + 1e-300) / from_pool.mean());
    log_mass += change;
    if (std::abs(change) < 1e-6) break;
  }
  const Vector of_chain =
      column_means(from_pool.reshaped<Eigen::RowMajor>(Eigen::AutoSize, chains));
  const auto relative_variance = [](const Vector& terms) {
    return variance(terms) / (terms.size() * terms.mean() * terms.mean());
  };
  return {log_mass, relative_variance(of_chain) + relative_variance(from_proposal)};
}

}  // namespace radonflow
