#include "transport/line.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "backend/sort.hpp"
#include "backend/threads.hpp"
#include "core/normal.hpp"
#include "core/quadrature.hpp"

namespace radonflow::transport {
namespace {

/// A sum of exponentials that cannot overflow.
class LogSum {
 public:
  void add(double weight, double exponent) {
    if (exponent > shift_) sum_ *= std::exp(std::exchange(shift_, exponent) - exponent);
    sum_ += weight * std::exp(exponent - shift_);
  }
  [[nodiscard]] double log() const { return shift_ + std::log(sum_); }

 private:
  double shift_ = std::numeric_limits<double>::lowest(), sum_ = 0;
};

/// Adds ∫ |z − centre|^p φ(z) dz between `near` and `far`, which lie on one side of the centre.
void integrate_power(double centre, double near, double far, double p, LogSum& total) {
  static const GaussLegendre rule(12);
  const double pieces = std::ceil(2 * std::abs(far - near));
  const double step = (far - near) / pieces;
  const bool is_at_kink = std::abs(near - centre) < std::abs(step);
  for (Index piece = 0; piece < pieces; ++piece) {
    for (Index k = 0; k < rule.nodes.size(); ++k) {
      const double v = rule.nodes[k];
      const bool is_graded = is_at_kink && piece == 0;  // z − near ∝ v² smooths the kink
      const double z = near + step * (is_graded ? v * v : piece + v);
      total.add(std::abs(step) * rule.weights[k] * (is_graded ? 2 * v : 1) * normal_density(0),
                p * std::log(std::abs(z - centre)) - z * z / 2);
    }
  }
}

}  // namespace

Slices::Slices(const backend::Panels& points, const std::vector<Mass>& masses, bool equal,
               Index batch)
    : levels(masses.size()),
      points_(points),
      masses_(masses),
      equal_(equal),
      projections_(batch, points.padded_count()),
      sorted_(1, std::ssize(masses)),
      order_(equal ? 0 : masses.size()) {
  std::partial_sum(masses.begin(), masses.end(), levels.begin());
}

void Slices::project(const MatrixView& directions) {
  auto rows = projections_.topRows(directions.rows());
  points_.pair(backend::Pairing::dot, directions, rows);
  is_sorted_ = equal_ && backend::try_sort_rows(rows, sorted_.size());
}

const double* Slices::sorted(Index direction) {
  const double* values = &projections_(direction, 0);
  const Index count = sorted_.size();
  if (is_sorted_) return values;
  backend::check_interrupt();
  if (equal_) {
    backend::sort(values, count, sorted_.data());
  } else {
    backend::sort(values, count, sorted_.data(), order_.data());
    Mass level = 0;
    for (Index k = 0; k < count; ++k) levels[k] = level += masses_[order_[k]];
  }
  return sorted_.data();
}

PointsOnLine::PointsOnLine(Slices x, Slices y, const Masses& masses, double p)
    : x_(std::move(x)), y_(std::move(y)), masses_(masses), p_(p) {
  if (masses.equal && masses.x.size() == masses.y.size()) return;
  const Index most_moves = std::ssize(masses.x) + std::ssize(masses.y);
  for (IndexVector* ranks : {&x_ranks_, &y_ranks_}) ranks->resize(most_moves);
  for (Vector* values : {&shares_, &from_, &to_}) values->resize(most_moves);
  if (masses.equal) couple();
}

// Merges the two lists of levels, with no branch to mispredict.
void PointsOnLine::couple() {
  const Mass total = masses_.total, rounding = masses_.rounding;
  const double unit = masses_.share(1);
  Index moves = 0, i = 0, j = 0;
  for (Mass level = 0; level < total;) {
    const Mass x_level = x_.levels[i], y_level = y_.levels[j];
    const Mass mass = std::min(x_level, y_level) - level;
    x_ranks_[moves] = i;
    y_ranks_[moves] = j;
    shares_[moves] = unit * static_cast<double>(mass);
    moves += static_cast<Index>(mass > rounding);
    level += mass;
    i += static_cast<Index>(x_level <= y_level);
    j += static_cast<Index>(y_level <= x_level);
  }
  moves_ = moves;
}

void PointsOnLine::distances(const MatrixView& directions, VectorSpan result) {
  x_.project(directions);
  y_.project(directions);
  for (Index direction = 0; direction < directions.rows(); ++direction) {
    const double* x = x_.sorted(direction);
    const double* y = y_.sorted(direction);
    if (!masses_.equal) couple();
    for (Index k = 0; k < moves_; ++k) {
      from_[k] = x[x_ranks_[k]];
      to_[k] = y[y_ranks_[k]];
    }
    result[direction] = moves_ == 0
                            ? power_mean(x, y, nullptr, std::ssize(masses_.x), p_)
                            : power_mean(from_.data(), to_.data(), shares_.data(), moves_, p_);
  }
}

NormalOnLine::NormalOnLine(Slices x, const Masses& masses, double p)
    : x_(std::move(x)),
      masses_(masses),
      p_(p),
      shares_(masses.x.size()),
      edges_(shares_.size() + 1),
      densities_(edges_.size()) {
  if (masses.equal) find_cells();
}

void NormalOnLine::find_cells() {
  Mass below = 0;
  edges_[0] = normal_quantile(0);
  densities_[0] = 0;
  for (Index i = 0; i < shares_.size(); ++i) {
    // A point with next to no mass leaves it to a neighbour.
    Mass level = x_.levels[i] - below > masses_.rounding ? x_.levels[i] : below;
    if (masses_.total - level <= masses_.rounding) level = masses_.total;
    const Mass above = masses_.total - level;
    shares_[i] = masses_.share(level - std::exchange(below, level));
    edges_[i + 1] = level < above ? normal_quantile(masses_.share(level))
                                  : -normal_quantile(masses_.share(above));
    densities_[i + 1] = normal_density(edges_[i + 1]);
  }
}

void NormalOnLine::distances(const MatrixView& directions, const VectorView& sds,
                             VectorSpan result) {
  x_.project(directions);
  for (Index direction = 0; direction < directions.rows(); ++direction) {
    const Eigen::Map<const Vector> sorted(x_.sorted(direction), shares_.size());
    if (!masses_.equal) find_cells();
    result[direction] = cost(sorted, sds[direction]);
  }
}

// In units of sd, W_p^p = Σ_i ∫ |z − c_i|^p φ(z) dz over the cell of the i-th smallest point c_i.
double NormalOnLine::cost(const VectorView& sorted, double sd) const {
  const Index count = sorted.size();
  const auto moments = densities_.head(count) - densities_.tail(count);  // ∫ z φ over each cell
  if (p_ == 2) {
    const auto centres = sorted.array() * (1 / sd);
    const double square = 1 + (centres * (shares_.array() * centres - 2 * moments.array())).sum();
    if (std::isfinite(square)) return sd * std::sqrt(std::max(square, 0.0));
  }
  if (p_ == 1) {
    double total = 0;
    for (Index i = 0; i < count; ++i) {
      const double centre = sorted[i] / sd, low = edges_[i], high = edges_[i + 1];
      if (centre <= low || centre >= high) {
        total += std::abs(moments[i] - shares_[i] * centre);
      } else {
        total += 2 * normal_density(centre) - densities_[i] - densities_[i + 1] +
                 centre * (2 * (normal_cdf(centre) - normal_cdf(low)) - shares_[i]);
      }
    }
    return sd * total;
  }
  const double reach = 12 + std::sqrt(p_);  // the integrand peaks within √p of zero
  LogSum total;
  for (Index i = 0; i < count; ++i) {
    if (i % 4096 == 0) backend::check_interrupt();
    const double centre = sorted[i] / sd;
    const double low = std::clamp(edges_[i], -reach, reach);
    const double high = std::clamp(edges_[i + 1], low, reach);
    const double near = std::clamp(centre, low, high);
    for (const double far : {low, high}) integrate_power(centre, near, far, p_, total);
  }
  return sd * std::exp(total.log() / p_);
}

}  // namespace radonflow::transport
