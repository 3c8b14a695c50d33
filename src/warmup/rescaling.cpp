#include "warmup/rescaling.hpp"

#include <cmath>
#include <numeric>

#include "backend/elementwise.hpp"
#include "backend/products.hpp"
#include "backend/rows.hpp"
#include "backend/threads.hpp"
#include "core/particles.hpp"
#include "core/statistics.hpp"

namespace radonflow {
namespace {

constexpr Index most_draws = 2048;
constexpr Index most_candidates = 256;
constexpr Index most_rescalings = 64;
constexpr double least_gain = 0.1;  // in `roughness`, for the whole of a rescaling

/// log(var x · var s), which is 0 for a Gaussian and above 0 for anything else.
double roughness(const Vector& x, const Vector& s) { return std::log(variance(x) * variance(s)); }

/// Centred log |value| for each entry. A width that varies shows as a trend in log |s|.
Matrix log_sizes(const Matrix& values, Vector& means) {
  const Vector floor =
      1e-6 * (column_variances(values) + column_means(values).cwiseAbs2()).array().sqrt() + 1e-300;
  const Vector inverse_floor = floor.cwiseInverse();
  Matrix logs = large_matrix(values.rows(), values.cols());
  backend::parallel_blocks(
      values.rows(), 1 + 2048 / values.cols(), values.cols(), [&](Index first, Index size) {
        logs.middleRows(first, size) =
            values.middleRows(first, size).cwiseAbs() * inverse_floor.asDiagonal();
        backend::apply_log1p(Eigen::Map<Vector>(&logs(first, 0), size * logs.cols()));
      });
  means = column_means(logs);
  backend::map_rows(logs, means, Vector(), Vector(), logs);
  means.array() += floor.array().log();
  return logs;
}

std::vector<Index> largest_first(const Vector& values, Index count) {
  std::vector<Index> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return values[a] > values[b]; });
  order.resize(std::min(count, values.size()));
  return order;
}

/// A driver, and the coordinates whose log |s| follows it by more than chance.
struct Lead {
  Index driver;
  std::vector<Index> followers;
};

std::vector<Lead> find_leads(const Particles& draws) {
  const Index n = draws.points.rows();
  const Matrix x = centred(draws.points);
  Vector typical_slope;
  const Matrix logs = log_sizes(draws.scores, typical_slope);
  // A driver's score carries the noise of all that it drives, so |x|·|s| is typically large.
  Vector typical_offset = Vector::Zero(x.cols());
  if (x.cols() > most_candidates) log_sizes(x, typical_offset);
  const auto candidates = largest_first(typical_slope + typical_offset, most_candidates);
  const Matrix drivers = x(Eigen::seqN(0, n), candidates);
  const Matrix explained = column_variances(drivers).cwiseInverse().asDiagonal() *
                           (backend::product(backend::transposed(drivers), logs) / n).cwiseAbs2() *
                           column_variances(logs).cwiseInverse().asDiagonal();

  const double chance = 0.01 + 16.0 / n;
  std::vector<Lead> leads;
  Vector strength = Vector::Zero(explained.rows());
  for (Index k = 0; k < explained.rows(); ++k) {
    leads.push_back({candidates[k], {}});
    for (Index j = 0; j < x.cols(); ++j) {
      if (j == candidates[k] || !(explained(k, j) > chance)) continue;
      leads.back().followers.push_back(j);
      strength[k] += explained(k, j);
    }
  }
  std::vector<Lead> strongest;
  for (const Index k : largest_first(strength, most_rescalings)) {
    if (strength[k] > 0) strongest.push_back(leads[k]);
  }
  return strongest;
}

/// The slope of the least-squares line of y on x.
double slope(const Vector& x, const Vector& y) {
  return (x.array() - x.mean()).matrix().dot(y) / (x.size() * variance(x));
}

/// Has no driven coordinates unless it lowers the total roughness.
Rescaling fit_one(const Particles& draws, const Lead& lead) {
  Rescaling rescaling{lead.driver, draws.points.col(lead.driver).mean()};
  const Vector t = draws.points.col(lead.driver).array() - rescaling.centre;
  const Vector driver_score = draws.scores.col(lead.driver);
  const Index count = std::ssize(lead.followers);
  Vector rates(count), pivots(count), gains(count);
  backend::parallel_for(count, 20.0 * t.size(), [&](Index k) {
    const Vector x = draws.points.col(lead.followers[k]);
    const Vector s = draws.scores.col(lead.followers[k]);
    Vector logs = s.cwiseAbs() / (1e-16 * s.cwiseAbs().maxCoeff());
    backend::apply_log1p(logs);
    rates[k] = -slope(t, logs);
    Vector shrink = -rates[k] * t;
    backend::apply_exp(shrink);
    pivots[k] = slope(shrink, x.cwiseProduct(shrink));  // x·shrink = pivot·shrink + (y − pivot)
    gains[k] = roughness(x, s) -
               roughness((x.array() - pivots[k]) * shrink.array(), s.cwiseQuotient(shrink));
  });

  std::vector<Index> kept;
  Vector new_driver_score = driver_score;
  for (Index k = 0; k < count; ++k) {
    if (!(gains[k] > 0)) continue;
    const Index j = lead.followers[k];
    new_driver_score.array() +=
        rates[k] * (draws.points.col(j).array() - pivots[k]) * draws.scores.col(j).array();
    kept.push_back(k);
  }
  const double driver_gain = roughness(t, driver_score) - roughness(t, new_driver_score);
  if (kept.empty() || !(driver_gain > 0 && driver_gain + gains(kept).sum() > least_gain)) {
    return rescaling;
  }
  rescaling.driven = Eigen::Map<const IndexVector>(lead.followers.data(), count)(kept);
  rescaling.rates = rates(kept);
  rescaling.pivots = pivots(kept);
  return rescaling;
}

/// Towards the target if `sign` is 1, and away if it is −1.
void rescale(const Rescaling& map, double sign, MatrixSpan& points, MatrixSpan& scores,
             VectorSpan& log_density) {
  const Index count = map.driven.size();
  const double total_rate = map.rates.sum();
  backend::parallel_blocks(
      points.rows(), 1 + 512 / count, 2.0 * count, [&](Index first, Index size) {
        thread_local backend::Scratch scratch;
        auto factors = scratch.matrix(size, count);
        for (Index i = 0; i < size; ++i) {
          const double t = sign * (points(first + i, map.driver) - map.centre);
          factors.row(i) = t * map.rates;
          if (log_density.size() > 0) log_density[first + i] -= t * total_rate;
        }
        backend::apply_exp(Eigen::Map<Vector>(factors.data(), factors.size()));
        for (Index i = first; i < first + size; ++i) {
          double pull = 0;
          for (Index k = 0; k < count; ++k) {
            const Index j = map.driven[k];
            const double factor = factors(i - first, k), offset = points(i, j) - map.pivots[k];
            points(i, j) = map.pivots[k] + factor * offset;
            if (scores.size() == 0) continue;
            pull += map.rates[k] * (offset * scores(i, j) + 1);
            scores(i, j) /= factor;
          }
          if (scores.size() > 0) scores(i, map.driver) -= sign * pull;
        }
      });
}

}  // namespace

void Rescaling::to_target(MatrixSpan points, MatrixSpan scores, VectorSpan log_density) const {
  rescale(*this, 1, points, scores, log_density);
}

void Rescaling::from_target(MatrixSpan points, MatrixSpan scores, VectorSpan log_density) const {
  rescale(*this, -1, points, scores, log_density);
}

void Rescaling::persist(Archive& archive) {
  archive("driver", driver);
  archive("centre", centre);
  archive("driven", driven);
  archive("rates", rates);
  archive("pivots", pivots);
}

std::vector<Rescaling> fit_rescalings(Particles& draws) {
  const Index n = draws.points.rows();
  std::vector<Index> rows(std::min(n, most_draws));
  for (Index i = 0; i < std::ssize(rows); ++i) rows[i] = i * n / std::ssize(rows);
  Particles some = rows_of(draws, rows);

  std::vector<Rescaling> rescalings;
  for (const Lead& lead : find_leads(some)) {
    Rescaling rescaling = fit_one(some, lead);
    if (rescaling.driven.size() == 0) continue;
    for (Particles* set : {&some, &draws})
      rescaling.from_target(set->points, set->scores, set->log_density);
    rescalings.push_back(std::move(rescaling));
  }
  return rescalings;
}

}  // namespace radonflow
