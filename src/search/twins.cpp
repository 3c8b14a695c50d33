#include "search/twins.hpp"

#include <cmath>

#include "adaptation/climbers.hpp"
#include "backend/products.hpp"
#include "core/linear_algebra.hpp"
#include "core/particles.hpp"
#include "core/statistics.hpp"

namespace radonflow {
namespace {

using backend::product;
using backend::transposed;

constexpr Index most_summits = 64, polishing_steps = 120, polishing_memory = 32;
constexpr Index spare_pairs = 16, test_points = 16;
constexpr double polished = 1e-7, same_value = 2e-3, same_summit = 0.5;  // in widths
constexpr double curvature_step = 0.01, same_curvature = 0.05;

/// The top itself, to the last digits that the log density resolves.
Vector polish(const Target& target, const Map& map, const Vector& summit) {
  const TargetIn whitened(map, target);
  Climber climber(evaluated(whitened, map.points_from_target(summit.transpose())), 0,
                  polishing_memory);
  for (Index step = 0; step < polishing_steps && climber.move().norm() > polished; ++step)
    climber.update(evaluated(whitened, (climber.point() + climber.move()).transpose()), 0);
  return map.points_to_target(climber.point().transpose()).row(0);
}

/// The second derivative along each coordinate.
Vector curvatures(const Target& target, const Vector& summit, const Vector& widths) {
  const Matrix steps = (curvature_step * widths).asDiagonal();
  return evaluated(target, steps.rowwise() + summit.transpose())
      .scores.diagonal()
      .cwiseQuotient(steps.diagonal());
}

/// The signed exchange that takes `from` to `to`, with rows and columns of zeros where none does.
/// A coordinate stays in its place if it can. Curvatures tell equal values apart.
Matrix exchange_between(const Target& target, const Vector& from, const Vector& to,
                        const Vector& widths) {
  const Index dim = from.size();
  const Vector here = curvatures(target, from, widths), there = curvatures(target, to, widths);
  Matrix map = Matrix::Zero(dim, dim);
  std::vector<bool> has_left(dim), is_filled(dim);
  for (const double sign : {1, -1}) {
    for (Index shift = 0; shift < dim; ++shift) {
      for (Index i = 0; i < dim; ++i) {
        const Index j = (i + shift) % dim;
        if (has_left[i] || is_filled[j] || !(std::abs(here[i] / there[j] - 1) < same_curvature) ||
            !(std::abs(sign * from[i] - to[j]) < same_value * std::min(widths[i], widths[j])))
          continue;
        map(i, j) = sign;
        has_left[i] = is_filled[j] = true;
      }
    }
  }
  return map;
}

std::vector<Index> zeros_of(const Vector& values) {
  std::vector<Index> zeros;
  for (Index j = 0; j < values.size(); ++j) {
    if (values[j] == 0) zeros.push_back(j);
  }
  return zeros;
}

/// Scores s′ at the images x g are such that s = s′ gᵀ. Returns false if they do not determine g.
bool fill_in(Matrix& map, const Target& target, const Vector& from, const Vector& to,
             const Vector& widths, Random random) {
  const Vector is_exchanged = map.cwiseAbs().rowwise().sum();
  const std::vector<Index> rows = zeros_of(is_exchanged);
  const std::vector<Index> columns = zeros_of(map.cwiseAbs().colwise().sum());
  if (rows.empty()) return true;
  const Matrix moves = random.normal_matrix(std::ssize(rows) + spare_pairs, from.size()) *
                       widths.cwiseProduct(is_exchanged).asDiagonal();
  const auto scores = [&](const Matrix& points, const std::vector<Index>& wanted) {
    return centred(evaluated(target, points).scores(Eigen::seqN(0, moves.rows()), wanted).eval());
  };
  const Matrix here = scores(moves.rowwise() + from.transpose(), rows);
  const Matrix there = scores(product(moves, map).rowwise() + to.transpose(), columns);
  const auto gram = Cholesky::of(product(transposed(there), there));
  if (!gram) return false;
  map(rows, columns) = product(product(transposed(here), there), gram->inverse);
  return map.allFinite();
}

/// At points near the summit and further off, as far as the density there is of any account.
bool keeps_the_density(const Matrix& map, const Target& target, const Vector& summit,
                       const Terrain& terrain, Random random) {
  const Matrix points = terrain.clamped((Vector::LinSpaced(test_points, 0.5, 4).asDiagonal() *
                                         random.normal_matrix(test_points, summit.size()) *
                                         terrain.shape.scale().asDiagonal())
                                            .rowwise() +
                                        summit.transpose());
  const Eigen::ArrayXd here = evaluated(target, points).log_density;
  const Eigen::ArrayXd there = evaluated(target, product(points, map)).log_density;
  const Eigen::ArrayXd fall = (terrain.usual_level - here.max(there)).max(0.0);
  return here.isFinite().any() && ((here - there).abs() < same_level / 10 * (1 + fall) ||
                                   !(here.isFinite() || there.isFinite()))
                                      .all();
}

bool are_images(const Vector& a, const Vector& b, const Symmetry& known, const Terrain& terrain) {
  return terrain.are_near(known.folded(a.transpose()).row(0), known.folded(b.transpose()).row(0),
                          same_summit);
}

}  // namespace

void Twins::note(const Lead& summit, const Terrain& terrain, const Symmetry& known) {
  if (summit.level < terrain.usual_level || std::ssize(summits_) == most_summits) return;
  Index twin = -1;
  for (Index k = std::ssize(summits_) - 1; k >= 0; --k) {
    if (std::abs(summits_[k].level - summit.level) > same_level) continue;
    if (are_images(summits_[k].point, summit.point, known, terrain)) return;
    twin = k;
  }
  if (twin >= 0) pairs_.push_back(IndexVector{{twin, std::ssize(summits_)}});
  summits_.push_back(summit);
}

Index Twins::cost(Index dim) {
  return 2 * (1 + polishing_steps + 2 * dim + spare_pairs + test_points) + checked_images;
}

std::optional<Symmetry> Twins::compare(const Target& target, const Terrain& terrain,
                                       const Atlas& atlas, const Budget& budget, Random random) {
  Vector &from = summits_[pairs_.back()[0]].point, &to = summits_[pairs_.back()[1]].point;
  const bool is_low = summits_[pairs_.back()[0]].level < terrain.usual_level;
  pairs_.pop_back();
  const Vector& widths = terrain.shape.scale();
  if (is_low || are_images(from, to, atlas.symmetry, terrain)) return {};
  from = polish(target, Map(terrain.shape), from);
  to = polish(target, Map(terrain.shape), to);
  if (are_images(from, to, atlas.symmetry, terrain)) return {};

  Matrix map = exchange_between(target, from, to, widths);
  const Chart& chart = atlas.charts[0];
  const Vector heaviest = atlas.heaviest().centre();
  std::optional<Symmetry> wider;
  // A map that leaves the heaviest region where it is would save little.
  if (fill_in(map, target, from, to, widths, random.stream(0)) &&
      !are_images(heaviest, map.transpose() * heaviest, {}, terrain) &&
      keeps_the_density(map, target, from, terrain, random.stream(1))) {
    wider = atlas.symmetry.with(map, chart.centre(), chart.region.affine.scale());
    // Any image of the first region may be the one that is missing.
    for (const Chart& known : atlas.charts) {
      const Particles& chains = known.region.chains;
      const Index most = &known == &chart ? budget.left() : std::min(budget.left(), checked_images);
      if (wider && (most == 0 || !holds_at(*wider, target, chains.points.row(0),
                                           chains.log_density[0], most, random.stream(2))))
        wider.reset();
    }
  }
  failures_left_ -= !wider;
  return wider;
}

void Twins::persist(Archive& archive) {
  archive("summits", summits_);
  archive("pairs", pairs_);
  archive("failures_left", failures_left_);
}

bool holds_at(const Symmetry& symmetry, const Target& target, const Vector& point, double level,
              Index most, Random random) {
  if (symmetry.order() == 1) return true;
  const Particles images = evaluated(target, symmetry.images(point, most, random));
  return ((images.log_density.array() - level).abs() < same_level).all();
}

}  // namespace radonflow
