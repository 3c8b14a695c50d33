#include <cmath>

#include "backend/buffer.hpp"
#include "backend/elementwise.hpp"
#include "backend/rows.hpp"
#include "backend/threads.hpp"
#include "core/checks.hpp"
#include "radonflow/targets.hpp"

namespace radonflow::targets {
namespace {

Index common_dim(const std::vector<Gaussian>& components) {
  require(!components.empty(), "a mixture needs at least one component");
  for (const Gaussian& component : components) {
    require(component.dim() == components[0].dim(), "a mixture's components differ in dimension");
  }
  return components[0].dim();
}

}  // namespace

GaussianMixture::GaussianMixture(std::vector<Gaussian> components, const Vector& weights)
    : Distribution(common_dim(components)),
      components_(std::move(components)),
      weights_(normalised_weights("weights", weights, std::ssize(components_))) {}

// The score is the components' scores, each weighted by its share of the density at that point.
void GaussianMixture::evaluate(const MatrixView& points, VectorSpan log_density,
                               MatrixSpan scores) const {
  const Index count = weights_.size();
  const Index block = std::clamp<Index>(32'768 / (count * dim()) / 8 * 8, 16, 256);
  backend::parallel_blocks(points.rows(), block, [&](Index first, Index size) {
    thread_local backend::Scratch for_shares, for_scores, for_totals;
    auto shares = for_shares.matrix(count, size);
    auto own_scores = for_scores.matrix(count * size, dim());
    auto totals = for_totals.vector(size);
    auto levels = log_density.segment(first, size);
    auto mixed = scores.middleRows(first, size);
    levels.setConstant(std::numeric_limits<double>::lowest());
    for (Index k = 0; k < count; ++k) {
      components_[k].evaluate(points.middleRows(first, size), shares.row(k).transpose(),
                              own_scores.middleRows(k * size, size));
      shares.row(k).array() += std::log(weights_[k]);
      levels = levels.cwiseMax(shares.row(k).transpose());
    }
    totals.setZero();
    mixed.setZero();
    for (Index k = 0; k < count; ++k) {
      auto share = shares.row(k).transpose();
      share -= levels;
      backend::apply_exp(share);
      totals += share;
      backend::add_scaled_rows(mixed, own_scores.middleRows(k * size, size), share, mixed);
    }
    shares.row(0) = totals.cwiseMax(1.0).cwiseInverse();
    backend::scale_rows(mixed, shares.row(0).transpose(), mixed);
    totals.array() -= 1;
    backend::apply_log1p(totals);
    levels += totals;
  });
}

Matrix GaussianMixture::draw(Index count, Random random) const {
  std::vector<std::vector<Index>> rows(weights_.size());
  for (Index i = 0; i < count; ++i) {
    Index k = 0;
    for (double u = random.uniform(); k + 1 < weights_.size() && u > weights_[k]; ++k) {
      u -= weights_[k];
    }
    rows[k].push_back(i);
  }
  Matrix points = large_matrix(count, dim());
  for (size_t k = 0; k < rows.size(); ++k) {
    points(rows[k], Eigen::seqN(0, dim())) =
        components_[k].draw(std::ssize(rows[k]), random.stream(k));
  }
  return points;
}

}  // namespace radonflow::targets
