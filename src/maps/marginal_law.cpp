#include "maps/marginal_law.hpp"

#include <cmath>
#include <numbers>
#include <vector>

#include "backend/sort.hpp"
#include "base/normal.hpp"

namespace radonflow {
namespace {

constexpr Index most_bins = 32, least_bin = 8, pieces_in_a_bin = 4;
constexpr double even_share = 0.25;  // of the bins' widths. The rest follows the arcsine law
constexpr double extra_fall = 3;     // of the log density, out to the further value
// A map fits worst at the rim of its draws, and there its errors pass for a steep fall.
constexpr double rim_share = 0.01;
constexpr double least_mass = 2e-5;

/// A tail beyond the curve, whose log density falls by pull · u + steepening · u² / 2.
struct Beyond {
  double pull, steepening;

  /// From the outermost bins, outermost first, with values and scores mirrored to the left side.
  Beyond(const Vector& values, const Vector& scores, double noise) {
    const Index group = std::max<Index>(values.size() / 10, 1);  // single bins are too noisy
    const double outer = scores.head(group).mean(), place = values.head(group).mean();
    const double gap = values.segment(group, group).mean() - place + 1e-300;
    const double rise = outer - scores.segment(group, group).mean();
    steepening = std::max(0.0, rise - std::sqrt(noise)) / gap;
    // No proper tail is flatter than 1/distance.
    pull = std::max(outer + steepening * (place - values[0]),
                    1 / (values[values.size() / 2] - values[0] + 1e-300));
  }

  [[nodiscard]] double reach() const {
    return 2 * extra_fall / (pull + std::sqrt(pull * pull + 2 * steepening * extra_fall));
  }

  /// The mass past the distance u, over the density there. It is Birnbaum's bound on Mills' ratio.
  [[nodiscard]] double mass(double u) const {
    const double slope = pull + steepening * u;
    return 2 / (slope + std::sqrt(slope * slope + 4 * steepening));
  }
};

}  // namespace

ScoreCurve::ScoreCurve(const VectorView& all_values, const VectorView& all_scores) {
  const Index all = all_values.size(), rim = rim_share * all, n = all - 2 * rim;
  const Index bins = std::clamp<Index>(n / least_bin, 2, most_bins);
  Vector sorted(all);
  IndexVector order(all);
  backend::sort(all_values.data(), all, sorted.data(), order.data());
  values.resize(bins);
  scores.resize(bins);
  const auto edge = [=](Index bin) {
    const double rise = (1 - std::cos(std::numbers::pi * bin / bins)) / 2;
    return rim + std::lround(std::lerp(rise, 1.0 * bin / bins, even_share) * n);
  };
  for (Index bin = 0; bin < bins; ++bin) {
    const Index first = edge(bin), size = edge(bin + 1) - first;
    const Vector own = all_scores(order.segment(first, size));
    values[bin] = sorted.segment(first, size).mean();
    scores[bin] = own.mean();
    if (size < 2) continue;
    const auto steps = (own.tail(size - 1) - own.head(size - 1)).array();
    noise += steps.square().min(4.0).mean() / (2 * size * bins);
  }
}

NormalScores normal_scores(const ScoreCurve& curve) {
  const auto& [values, scores, noise] = curve;
  const Index bins = values.size();
  const Beyond left(values, scores, noise), right(-values.reverse(), -scores.reverse(), noise);
  Vector levels = Vector::Zero(bins);
  for (Index k = 1; k < bins; ++k)
    levels[k] = levels[k - 1] + (values[k] - values[k - 1]) * (scores[k] + scores[k - 1]) / 2;
  levels.array() -= levels.maxCoeff();

  Vector places(bins + 2), below(bins + 2);
  places << values[0] - left.reach(), values, values[bins - 1] + right.reach();
  below[0] = std::exp(levels[0] - extra_fall) * left.mass(left.reach());
  below[1] = std::exp(levels[0]) * left.mass(0);
  for (Index k = 1; k < bins; ++k) {
    const double width = values[k] - values[k - 1];
    below[k + 1] = below[k];
    for (Index piece = 0; piece < pieces_in_a_bin; ++piece) {
      const double share = (piece + 0.5) / pieces_in_a_bin;
      const double rise = share * width * std::lerp(scores[k - 1], scores[k], share / 2);
      below[k + 1] += std::exp(levels[k - 1] + rise) * width / pieces_in_a_bin;
    }
  }
  const double total = below[bins] + std::exp(levels[bins - 1]) * right.mass(0);
  below[bins + 1] = total - std::exp(levels[bins - 1] - extra_fall) * right.mass(right.reach());
  below /= total;

  std::vector<Index> kept;
  for (Index k = 0; k < below.size(); ++k) {
    if (below[k] > least_mass && below[k] < 1 - least_mass) kept.push_back(k);
  }
  return {places(kept), below(kept).unaryExpr([](double mass) { return normal_quantile(mass); })};
}

}  // namespace radonflow
