#include "warmup/rescaling.hpp"

#include <cmath>
#include <numeric>

#include "backend/products.hpp"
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
  const Eigen::RowVectorXd floor = 1e-6 * values.cwiseAbs().colwise().mean().array() + 1e-300;
  Matrix logs(values.rows(), values.cols());
  backend::parallel_rows(values.rows(), 5.0 * values.cols(), [&](Index i) {
    logs.row(i) = (values.row(i).cwiseAbs() + floor).array().log();
  });
  means = column_means(logs);
  return logs.rowwise() - means.transpose();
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
    rates[k] = -slope(t, (s.array().abs() + 1e-300).log());
    const Vector shrink = (-rates[k] * t).array().exp();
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

void apply(const Rescaling& rescaling, Particles& draws) {
  backend::parallel_rows(draws.points.rows(), 8.0 * rescaling.driven.size(), [&](Index i) {
    draws.log_density[i] += rescaling.from_target(&draws.points(i, 0), &draws.scores(i, 0));
  });
}

}  // namespace

double Rescaling::to_target(double* point, double* score) const {
  const double t = point[driver] - centre;
  for (Index k = 0; k < driven.size(); ++k) {
    const Index j = driven[k];
    const double factor = std::exp(rates[k] * t);
    if (score != nullptr) {
      score[driver] -= rates[k] * ((point[j] - pivots[k]) * score[j] + 1);
      score[j] /= factor;
    }
    point[j] = pivots[k] + factor * (point[j] - pivots[k]);
  }
  return t * rates.sum();
}

double Rescaling::from_target(double* point, double* score) const {
  const double t = point[driver] - centre;
  for (Index k = 0; k < driven.size(); ++k) {
    const Index j = driven[k];
    const double factor = std::exp(rates[k] * t);
    if (score != nullptr) {
      score[driver] += rates[k] * ((point[j] - pivots[k]) * score[j] + 1);
      score[j] *= factor;
    }
    point[j] = pivots[k] + (point[j] - pivots[k]) / factor;
  }
  return t * rates.sum();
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
    apply(rescaling, some);
    apply(rescaling, draws);
    rescalings.push_back(std::move(rescaling));
  }
  return rescalings;
}

}  // namespace radonflow
