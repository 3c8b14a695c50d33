#include "balancing/normal_scores.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "backend/inner_loops.hpp"
#include "base/normal.hpp"

namespace radonflow::balancing {
namespace {

constexpr int most_knots = backend::marginal_bins - 1;

}  // namespace

// The knots are the least and the greatest value, and those at evenly spaced scores.
NormalScores::NormalScores(const Levels& levels) {
  static const auto marks = [] {
    std::array<double, most_knots> result{};
    for (int k = 1; k < most_knots; ++k) result[k] = normal_cdf(8.0 * k / (most_knots - 1) - 4);
    result.back() = 2;
    return result;
  }();
  double below = 0;
  for (size_t i = 0, mark = 0; i < levels.values.size(); below += levels.shares[i++]) {
    const double through = below + levels.shares[i];
    if (through <= marks[mark] && i + 1 < levels.values.size()) continue;
    while (marks[mark] < through) ++mark;
    knots_.push_back(levels.values[i]);
    scores_.push_back(normal_quantile(std::clamp((below + through) / 2, 1e-7, 1 - 1e-7)));
  }
}

Vector NormalScores::of(const Vector& values) const {
  std::array<double, most_knots> edges;
  std::fill(std::copy(knots_.begin(), knots_.end(), edges.begin()), edges.end(), INFINITY);
  std::vector<std::uint8_t> bins(values.size());
  backend::find_bins(edges.data(), values.data(), values.size(), bins.data());
  return Vector::NullaryExpr(values.size(), [&](Index i) {
    const size_t above = bins[i], below = above - 1;
    if (above == 0 || above == knots_.size()) return above == 0 ? scores_.front() : scores_.back();
    const double share = (values[i] - knots_[below]) / (knots_[above] - knots_[below]);
    return scores_[below] + share * (scores_[above] - scores_[below]);
  });
}

}  // namespace radonflow::balancing
