#include "search/atlas.hpp"

#include <cmath>
#include <numbers>

#include "core/particles.hpp"
#include "core/statistics.hpp"

namespace radonflow {
namespace {

constexpr double negligible_log_share = -10, even_visits = 0.25;
// A density this many nats above a chart's is still one that its chains would find by themselves.
constexpr double least_tolerance = 2;
constexpr double fair_spread = 1.5;                       // in a few dimensions
constexpr double rounding = 1e-15, telling_residue = 20;  // the latter in spreads
constexpr double lost_digits = 1e-3;                      // in standard deviations
constexpr Index shown_images = 64;

double log_normaliser(Index dim) { return dim * std::log(2 * std::numbers::pi) / 2; }

template <class Mapping>
Particles by_owner(Particles points, const IndexVector& owners, const Atlas& atlas,
                   const Mapping& mapping) {
  std::vector<std::vector<Index>> rows(atlas.size());
  for (Index i = 0; i < owners.size(); ++i) rows[owners[i]].push_back(i);
  const auto columns = Eigen::seqN(0, points.points.cols());
  const bool has_values = points.log_density.size() > 0;
  for (Index k = 0; k < atlas.size(); ++k) {
    if (rows[k].empty()) continue;
    Particles own = has_values ? rows_of(points, rows[k])
                               : Particles{points.points(rows[k], columns), {}, {}, {}};
    own = mapping(atlas.charts[k].region.map, std::move(own));
    for (Index i = 0; i < own.points.rows(); ++i) {
      points.points.row(rows[k][i]) = own.points.row(i);
      if (has_values) copy_row(own, i, points, rows[k][i]);
    }
  }
  return points;
}

}  // namespace

Vector log_ratios(const Particles& z) {
  const Eigen::ArrayXd ratios = (z.log_density + z.points.rowwise().squaredNorm() / 2).array() +
                                log_normaliser(z.points.cols());
  return ratios.isFinite().select(ratios, -HUGE_VAL);
}

Chart::Chart(Region given) : region(std::move(given)) {
  const Particles z = region.map.from_target(region.chains);
  const Vector ratios = log_ratios(z);
  const Index dim = z.points.cols();
  log_mass = quantile(ratios, 0.5);
  spread = std::max((quantile(ratios, 0.8) - quantile(ratios, 0.2)) / 1.68, rounding);
  // A map that fits worse than this would excuse any density, and its chains' z² means nothing.
  const double widest_spread = 2 + std::sqrt(dim) / 2;
  if (spread <= widest_spread) return;
  spread = widest_spread;
  log_mass = std::min(log_mass, quantile(z.log_density, 0.5) + dim / 2.0 + log_normaliser(dim));
}

Vector Chart::centre() const {
  return Map(region.affine).points_to_target(Matrix::Zero(1, region.chains.points.cols())).row(0);
}

Matrix Chart::near_centre() const {
  return 0.999 * centre().transpose() + 0.001 * region.chains.points.row(0);
}

void Chart::verify(const Target& target, Random random) {
  const Vector ratios = log_ratios(
      evaluated(TargetIn(region.map, target), random.normal_matrix(verifying_cost, target.dim())));
  const double sampled = log_sum(ratios) - std::log(verifying_cost);
  const bool overstates = std::isfinite(sampled) && log_mass - sampled > least_tolerance + slack();
  if (overstates) log_mass = sampled;
  if (overstates || spread > fair_spread) spread = 0;
}

void Chart::persist(Archive& archive) {
  archive("region", region);
  archive("log_mass", log_mass);
  archive("spread", spread);
  archive("adjoins", adjoins);
}

Index Atlas::regions() const {
  double shares = 0;  // a region that m maps leave in place has 1 / m
  for (const Chart& chart : charts) {
    if (!chart.adjoins) shares += std::exp(symmetry.log_shares(chart.centre().transpose())[0]);
  }
  return std::max<Index>(std::min<Index>(size() * symmetry.order(), 2),
                         std::lround(symmetry.order() * shares));
}

Matrix Atlas::centres() const {
  Matrix all;
  for (const Chart& chart : charts)
    append_rows(all, symmetry.images(chart.centre(), shown_images, Random(0)));
  return all;
}

Matrix Atlas::log_terms(const MatrixView& points) const {
  Matrix terms(points.rows(), size());
  for (Index k = 0; k < size(); ++k) {
    terms.col(k) = charts[k].region.map.log_approximation(points).array() + charts[k].log_mass -
                   log_normaliser(points.cols());
  }
  return terms;
}

Vector Atlas::log_cover(const MatrixView& points, const Matrix& log_terms) const {
  return log_row_sums(log_terms) - symmetry.log_shares(points);
}

Reading Atlas::read(const MatrixView& points, const VectorView& log_density) const {
  const Index n = points.rows(), dim = points.cols();
  Reading reading{Vector::Constant(n, HUGE_VAL), std::vector<bool>(n), std::vector<bool>(n)};
  for (const Chart& chart : charts) {
    const Particles z = chart.region.map.from_target({points, {}, log_density, {}});
    const Vector ratios = log_ratios(z);
    // A relative error ε in the precision spreads the ratios by ε √(d/2), and moves one by ε z²/2.
    const double precision_error = std::min(0.015, chart.spread / std::sqrt(dim));
    for (Index i = 0; i < n; ++i) {
      if (ratios[i] == -HUGE_VAL && std::isfinite(log_density[i])) continue;  // the map overflowed
      const double excess = ratios[i] - chart.log_mass, squares = z.points.row(i).squaredNorm();
      const double surprise = excess - least_tolerance - 3 * chart.spread;
      reading.surprise[i] = std::min(reading.surprise[i], surprise);
      if (surprise < 0 && excess > -usual_fall(dim) - 3 * chart.spread &&
          squares < dim + 2 * std::sqrt(2.0 * dim))
        reading.is_home[i] = true;
      if (std::abs(excess) < 1 + precision_error * squares) reading.is_predicted[i] = true;
    }
  }
  return reading;
}

// With u_k = w_k q_k / p, the score of p − q is s + Σ u_k (s − s_k) / (1 − Σ u_k).
Particles Atlas::deflated(Particles x) const {
  const Index n = x.points.rows(), dim = x.points.cols();
  Eigen::ArrayXd left = Eigen::ArrayXd::Ones(n), noise = rounding * x.log_density.array().abs();
  Matrix pull = Matrix::Zero(n, dim);
  for (const Chart& chart : charts) {
    Particles z = chart.region.map.from_target(x);
    const Eigen::ArrayXd shares = (chart.log_mass - log_ratios(z).array()).exp();
    const Eigen::ArrayXd squares = z.points.rowwise().squaredNorm();
    left -= shares;
    noise += shares * (chart.is_exact() ? chart.spread : 1) * (1 + squares / dim);
    if (!chart.is_exact()) continue;
    z.scores += z.points;
    pull += shares.matrix().asDiagonal() * chart.region.map.to_target(std::move(z)).scores;
  }
  const Eigen::Array<bool, Eigen::Dynamic, 1> is_seen = left > telling_residue * noise;
  x.log_density = is_seen.select(x.log_density.array() + left.log(), -HUGE_VAL);
  x.scores += is_seen.select(left.inverse(), 0).matrix().asDiagonal() * pull;
  return x;
}

Vector Atlas::log_masses() const {
  return Vector::NullaryExpr(size(), [&](Index k) { return charts[k].log_mass; });
}

const Chart& Atlas::heaviest() const {
  return *std::ranges::max_element(charts, {}, &Chart::log_mass);
}

Vector Atlas::log_visits() const {
  const Eigen::ArrayXd masses = (log_masses().array() - heaviest().log_mass).exp();
  return ((1 - even_visits) * masses / masses.sum() + even_visits / size()).log();
}

bool Atlas::dwarfs(double log_mass) const {
  return std::ranges::any_of(charts, [&](const Chart& chart) {
    return !(log_mass > chart.log_mass - chart.slack() + negligible_log_share);
  });
}

Particles Atlas::to_target(const Particles& z, const IndexVector& owners) const {
  return by_owner(z, owners, *this,
                  [](const Map& map, Particles own) { return map.to_target(std::move(own)); });
}

Particles Atlas::from_target(const Particles& x, const IndexVector& owners) const {
  return by_owner(x, owners, *this,
                  [](const Map& map, Particles own) { return map.from_target(std::move(own)); });
}

Particles Atlas::evaluated_at(const Target& target, const MatrixView& z,
                              const IndexVector& owners) const {
  Matrix x = to_target({z, {}, {}, {}}, owners).points;
  // A map that does not lead back gives a density that is wrong by any amount.
  const Eigen::Array<bool, Eigen::Dynamic, 1> is_sound =
      (from_target({x, {}, {}, {}}, owners).points - z).rowwise().norm().array() < lost_digits &&
      x.rowwise().squaredNorm().array() < HUGE_VAL;
  for (Index i = 0; i < x.rows(); ++i) {
    if (!is_sound[i])
      x.row(i) = charts[owners[i]].region.map.points_to_target(Matrix::Zero(1, x.cols()));
  }
  Particles found = evaluated(target, std::move(x));
  found.log_density = is_sound.select(found.log_density, -HUGE_VAL);
  return found;
}

void Atlas::persist(Archive& archive) {
  archive("charts", charts);
  archive("symmetry", symmetry);
}

}  // namespace radonflow
