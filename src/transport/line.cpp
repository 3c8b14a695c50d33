#include "transport/line.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "backend/inner_loops.hpp"
#include "backend/threads.hpp"
#include "base/normal.hpp"
#include "base/quadrature.hpp"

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

PointsOnLine::PointsOnLine(Slices x, Slices y, const Masses& masses, double p)
    : x_(std::move(x)), y_(std::move(y)), masses_(masses), p_(p) {
  if (masses.x.is_equal() && masses.x.count == masses.y.count) return;
  const Index most_moves = masses.x.count + masses.y.count;
  for (IndexVector* ranks : {&x_ranks_, &y_ranks_}) ranks->resize(most_moves);
  for (Vector* values : {&shares_, &gaps_}) values->resize(most_moves);
  if (masses.x.is_equal()) couple();
}

// Merges the two lists of levels, with no branch to mispredict.
void PointsOnLine::couple() {
  const Mass total = masses_.total, rounding = masses_.rounding;
  const double unit = masses_.share(1);
  Index moves = 0, i = 0, j = 0;
  for (Mass level = 0; level < total;) {
    const Mass x_level = x_.level(i), y_level = y_.level(j);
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

void PointsOnLine::distances(Index first, VectorSpan result) {
  x_.project(first, result.size());
  y_.project(first, result.size());
  for (Index direction = 0; direction < result.size(); ++direction) {
    const double *x = nullptr, *y = nullptr;
    // A lone direction leaves a thread free for each set, unless sorting takes them all.
    if (result.size() == 1 && masses_.x.count < 1 << 18) {
      backend::parallel_for(
          2, [&](Index side) { (side == 0 ? x : y) = (side == 0 ? x_ : y_).sorted(direction); });
    } else {
      x = x_.sorted(direction);
      y = y_.sorted(direction);
    }
    if (!masses_.x.is_equal()) couple();
    result[direction] = cost(x, y);
  }
}

double PointsOnLine::cost(const double* x, const double* y) {
  if (moves_ > 0) {
#pragma GCC unroll 4
    for (Index k = 0; k < moves_; ++k) gaps_[k] = x[x_ranks_[k]] - y[y_ranks_[k]];
    return power_mean(gaps_.head(moves_), shares_.data(), p_);
  }
  const Index count = masses_.x.count;
  if (p_ == 2) {
    const double sum = backend::squared_gaps(x, y, 1, nullptr, count, 1);
    if (is_in_range(sum)) return std::sqrt(sum / static_cast<double>(count));
  }
  gaps_ = Vector::Map(x, count) - Vector::Map(y, count);
  return power_mean(gaps_, nullptr, p_);
}

NormalOnLine::NormalOnLine(Slices x, const Masses& masses, double p)
    : x_(std::move(x)),
      masses_(masses),
      p_(p),
      shares_(masses.x.count),
      edges_(shares_.size() + 1),
      densities_(edges_.size()) {
  if (masses.x.is_equal()) find_cells();
}

void NormalOnLine::find_cells() {
  const Index count = shares_.size();
  Mass below = 0;
  edges_[0] = normal_quantile(0);
  densities_[0] = 0;
  for (Index i = 0; i < count; ++i) {
    // A point with next to no mass leaves it to a neighbour.
    Mass level = x_.level(i) - below > masses_.rounding ? x_.level(i) : below;
    if (masses_.total - level <= masses_.rounding) level = masses_.total;
    const Mass above = masses_.total - level;
    shares_[i] = masses_.share(level - std::exchange(below, level));
    const bool has_mirror = masses_.x.is_equal() && above < level;
    edges_[i + 1] = has_mirror      ? -edges_[count - i - 1]
                    : level < above ? normal_quantile(masses_.share(level))
                                    : -normal_quantile(masses_.share(above));
    densities_[i + 1] = normal_density(edges_[i + 1]);
  }
  const auto moments = (densities_.head(count) - densities_.tail(count)).array();
  means_ = (shares_.array() > 0).select(moments / shares_.array(), 0);
  within_ = std::max(0.0, 1 - (moments * means_.array()).sum());
}

void NormalOnLine::distances(Index first, const VectorView& sds, VectorSpan result) {
  x_.project(first, result.size());
  for (Index direction = 0; direction < result.size(); ++direction) {
    const Eigen::Map<const Vector> sorted(x_.sorted(direction), shares_.size());
    if (!masses_.x.is_equal()) find_cells();
    result[direction] = cost(sorted, sds[direction]);
  }
}

// In units of sd, W_p^p = Σ_i ∫ |z − c_i|^p φ(z) dz over the cell of the i-th smallest point c_i.
double NormalOnLine::cost(const VectorView& sorted, double sd) const {
  const Index count = sorted.size();
  if (p_ == 2) {
    const double square = sd * sd * within_ + backend::squared_gaps(sorted.data(), means_.data(),
                                                                    sd, shares_.data(), count, 1);
    if (is_in_range(square)) return std::sqrt(square);
  }
  if (p_ == 1) {
    double total = 0;
    for (Index i = 0; i < count; ++i) {
      const double centre = sorted[i] / sd, low = edges_[i], high = edges_[i + 1];
      if (centre <= low || centre >= high) {
        total += shares_[i] * std::abs(means_[i] - centre);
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
