#include "search/probes.hpp"

#include <cmath>
#include <numbers>
#include <numeric>

#include "core/particles.hpp"
#include "core/statistics.hpp"

namespace radonflow {
namespace {

constexpr Index oblique_rays = 8, most_axes = 12, most_ray_steps = 24;
constexpr double ray_growth = 1.6;
// A ray ends this far below the usual level, and so much further for each dimension that it stands
// for. A region e⁸ times wider than the first is still met.
constexpr double deepest_fall = 50, fall_for_each_dimension = 8;

// At r standard deviations, a spike of width s shows within s √(r² + a²), with a about 4.4. The
// spiral's steps are in proportion, out to 13.5. Its points then meet any spike that is a thirtieth
// as wide as the first region. In one dimension they go further, and meet a 250th.
constexpr double spike_foot = 4.4, sweep_reach = 13.5, line_reach = 70;
constexpr Index sweep_points[] = {800, 4200};
constexpr Index sweep_stretch = 512, places_to_climb_from = 6;
constexpr double least_roughness = 0.02;

// In more dimensions so few points would meet only a neighbour that climbs find anyway.
constexpr Index screened_points = 600, most_screened_dim = 8;
// Bounds on every side say that the answer may be anywhere between them, so the look is closer.
constexpr Index screened_in_a_box = 3000;
constexpr double least_oddness = 0.4, faintest_echo = 40;  // the latter in nats

/// The rows whose last entries are highest.
Matrix highest_few(const Matrix& rows) {
  std::vector<Index> order(rows.rows());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](Index i) { return rows(i, rows.cols() - 1); });
  order.resize(std::min(rows.rows(), places_to_climb_from));
  return rows(order, Eigen::seqN(0, rows.cols()));
}

/// Whether users see no coordinate as it is, nor as an exponential, whose steps grow e-fold.
bool is_boxed(const Target& target, const Terrain& terrain) {
  if (terrain.hidden.minCoeff() == 0) return false;
  const Matrix seen = target.constrain(Matrix::NullaryExpr(
      3, target.dim(), [&](Index i, Index j) { return terrain.centre[j] + i - 1; }));
  const Eigen::ArrayXd growth =
      (seen.row(2) - seen.row(1)).cwiseQuotient(seen.row(1) - seen.row(0));
  return !((growth - std::numbers::e).abs() < 1e-6).any();
}

struct Ray {
  Vector direction;
  double power, radius;  // it follows p · radius^power
  double last = HUGE_VAL, best = -HUGE_VAL, best_radius = 0;
  bool has_fallen = false, is_over = false;

  void note(double level, double slope) {
    const double height = level + power * std::log(radius);
    const bool rises = power + radius * slope > 0 || height > last;
    if (has_fallen && rises && height > best) {
      best = height;
      best_radius = radius;
    }
    has_fallen |= !rises || !std::isfinite(level);
    last = height;
  }
};

std::vector<Ray> rays_from(const Terrain& terrain, Random random) {
  const Index dim = terrain.centre.size();
  const Matrix ends =
      Map(terrain.shape)
          .points_to_target(random.normal_matrix(oblique_rays, dim).rowwise().normalized());
  std::vector<Ray> rays;
  const auto phase = [&] { return std::pow(ray_growth, random.uniform()); };
  for (const auto& end : ends.rowwise())
    rays.push_back({end.transpose() - terrain.centre, 1.0 * dim, std::sqrt(dim) * phase()});
  const IndexVector order = random.permutation(dim);
  for (const Index j : order.head(std::min(dim, most_axes))) {
    for (const double sign : {-1, 1})
      rays.push_back({sign * terrain.shape.scale()[j] * Vector::Unit(dim, j), 0, 2 * phase()});
  }
  return rays;
}

}  // namespace

Sightings walk_rays(const Target& target, const Terrain& terrain, const Budget& budget,
                    Random random) {
  const Index dim = target.dim();
  std::vector<Ray> rays = rays_from(terrain, random);
  for (Index step = 0; step < most_ray_steps; ++step) {
    std::vector<Ray*> open;
    Matrix points(0, dim);
    for (Ray& ray : rays) {
      if (ray.is_over) continue;
      open.push_back(&ray);
      append_rows(points, (terrain.centre + ray.radius * ray.direction).transpose());
    }
    if (open.empty() || !budget.allows(points.rows())) break;
    const Particles tried = evaluated(target, std::move(points));
    for (Index i = 0; i < std::ssize(open); ++i) {
      Ray& ray = *open[i];
      const double level = tried.log_density[i];
      ray.note(level, tried.scores.row(i).dot(ray.direction));
      const double fall = terrain.usual_level - level;
      ray.is_over = std::isfinite(level) ? fall > deepest_fall + fall_for_each_dimension * ray.power
                                         : 3 * step > most_ray_steps;
      const double growth = (ray_growth - 1) * ray.radius;
      ray.radius += growth * terrain.sensible_share(growth * ray.direction);
    }
  }

  Sightings seen{Matrix(0, dim), {}};
  const Ray* widest = nullptr;
  for (const Ray& ray : rays) {
    if (ray.best_radius == 0) continue;
    append_rows(seen.starts, (terrain.centre + ray.best_radius * ray.direction).transpose());
    if (ray.power > 0 && (!widest || ray.best > widest->best)) widest = &ray;
  }
  if (widest) {
    seen.shell = {.point = terrain.centre,
                  .level = terrain.usual_level,
                  .width = widest->best_radius / std::sqrt(dim),
                  .is_shell = true};
  }
  return seen;
}

Matrix screen_the_outskirts(const Target& target, const Terrain& terrain, const Atlas& known,
                            const Budget& budget, Random random) {
  const Index dim = target.dim(), affordable = budget.left() / 3;
  if (dim <= 2 || dim > most_screened_dim || affordable == 0) return Matrix(0, dim);
  const Index count =
      std::min(is_boxed(target, terrain) ? screened_in_a_box : screened_points, affordable);
  Matrix z = random.normal_matrix(count, dim).rowwise().normalized();
  for (auto row : z.rowwise()) row *= std::sqrt(dim) + std::lerp(2.0, 7.0, random.uniform());
  const Map map(terrain.shape);
  const Particles tried = evaluated(target, terrain.clamped(map.points_to_target(z)));
  const Particles seen = map.from_target(tried);
  const Eigen::ArrayXd radii = seen.points.rowwise().norm(), slopes = seen.scores.rowwise().norm();
  Eigen::ArrayXd oddness;
  if (known.charts[0].is_exact()) {
    oddness = (known.deflated(tried).log_density - tried.log_density).array() + faintest_echo;
  } else {  // the near side of a neighbour slopes outwards, and its far side is steep
    const Eigen::ArrayXd steepness = (slopes > 0).select(slopes / radii, 1).log();
    oddness = 1 + seen.points.cwiseProduct(seen.scores).rowwise().sum().array() / (radii * slopes) +
              (steepness - quantile(steepness, 0.5)).max(0.0) / 2;
  }
  Matrix strange(0, dim + 1);
  for (Index i = 0; i < count; ++i) {
    if (oddness[i] > least_oddness && std::isfinite(seen.log_density[i]))
      append_rows(strange, (Matrix(1, dim + 1) << tried.points.row(i), oddness[i]).finished());
  }
  return highest_few(strange).leftCols(dim);
}

Sweep::Sweep(Index dim, Index allowed)
    : count_(dim > 2 ? 0 : std::min(sweep_points[dim - 1], allowed)), rough_(0, dim + 1) {}

Index Sweep::cost() const { return std::min(sweep_stretch, count_ - done_); }

Vector Sweep::whitened_point(Index i, Index dim) const {
  const double share = (i + 0.5) / count_;
  if (dim == 1) {
    const double end = std::asinh(line_reach / spike_foot);
    return Vector::Constant(1, spike_foot * std::sinh(end * (2 * share - 1)));
  }
  // The radius is a sinh t, and the number of points so far goes as log cosh t.
  const double end = std::log(std::hypot(1, sweep_reach / spike_foot));
  const double t = std::acosh(std::exp(share * end));
  const double angle = t * std::sqrt(2 * std::numbers::pi * count_ / end);
  return spike_foot * std::sinh(t) * Eigen::Vector2d(std::cos(angle), std::sin(angle));
}

Matrix Sweep::step(const Target& target, const Terrain& terrain) {
  const Index dim = target.dim(), size = cost();
  Matrix z(size, dim);
  for (Index i = 0; i < size; ++i) z.row(i) = whitened_point(done_ + i, dim);
  done_ += size;
  const Particles tried =
      evaluated(target, terrain.clamped(Map(terrain.shape).points_to_target(z)));
  for (Index i = 1; i < size; ++i) {
    const Vector move = tried.points.row(i) - tried.points.row(i - 1);
    const double before = tried.scores.row(i - 1).dot(move), after = tried.scores.row(i).dot(move);
    const double rise = tried.log_density[i] - tried.log_density[i - 1];
    const Index steeper = tried.scores.row(i).norm() > tried.scores.row(i - 1).norm() ? i : i - 1;
    const double roughness = std::abs(rise - (before + after) / 2) /
                             (1 + 0.1 * std::abs(terrain.usual_level - tried.log_density[steeper]));
    if (!(roughness > least_roughness) || !std::isfinite(rise)) continue;
    Matrix row(1, dim + 1);
    row << tried.points.row(steeper), roughness;
    append_rows(rough_, row);
  }
  rough_ = highest_few(rough_);
  return rough_.topLeftCorner(finished() ? rough_.rows() : 0, dim);
}

void Sweep::persist(Archive& archive) {
  archive("count", count_);
  archive("done", done_);
  archive("rough", rough_);
}

}  // namespace radonflow
