#include "maps/map.hpp"

#include <cmath>

#include "backend/products.hpp"
#include "backend/rows.hpp"

namespace radonflow {
namespace {

constexpr Index most_marginals = 256;  // using them takes d² for each point

}  // namespace

Particles Map::from_target(Particles x) const {
  triangular_.from_target(x.points, x.scores, x.log_density);
  whitening_.from_target(x.points, x.scores, x.log_density);
  radial_.from_target(x.points, x.scores, x.log_density);
  return x;
}

Particles Map::to_target(Particles z) const {
  radial_.to_target(z.points, z.scores, z.log_density);
  whitening_.to_target(z.points, z.scores, z.log_density);
  triangular_.to_target(z.points, z.scores, z.log_density);
  return z;
}

void Map::points_to_target(const MatrixView& z, const MatrixSpan& x) const {
  Particles none;
  backend::copy_rows(z, x);
  radial_.to_target(x, none.scores, none.log_density);
  whitening_.to_target(x, none.scores, none.log_density);
  triangular_.to_target(x, none.scores, none.log_density);
}

Matrix Map::points_to_target(const MatrixView& z) const {
  return to_target({backend::copy_of(z), {}, {}, {}}).points;
}

Matrix Map::points_from_target(const MatrixView& x) const {
  return from_target({backend::copy_of(x), {}, {}, {}}).points;
}

void Map::evaluate(const Target& target, const MatrixView& z, VectorSpan log_density,
                   MatrixSpan scores) const {
  thread_local backend::Scratch spare;
  backend::Scratch scratch = std::move(spare);  // the target may itself be sampling on this thread
  auto x = scratch.matrix(z.rows(), z.cols());
  points_to_target(z, x);
  // Far out, a nonlinear map can overflow. The target is spared such points.
  std::vector<Index> lost;
  if (!(backend::sum_of_squares(x) < HUGE_VAL)) {
    for (Index i = 0; i < x.rows(); ++i) {
      if (x.row(i).squaredNorm() < HUGE_VAL) continue;
      lost.push_back(i);
      points_to_target(Matrix::Zero(1, x.cols()), x.row(i));
    }
  }
  target.evaluate(x, log_density, scores);
  Matrix no_points;
  triangular_.from_target(x, scores, log_density);
  whitening_.from_target(radial_.is_identity() ? MatrixSpan(no_points) : MatrixSpan(x), scores,
                         log_density);
  radial_.from_target(x, scores, log_density);
  for (const Index i : lost) log_density[i] = -HUGE_VAL;
  spare = std::move(scratch);
}

Vector Map::log_approximation(const MatrixView& x) const {
  const Particles z = from_target({x, {}, Vector::Zero(x.rows()), {}});
  const Vector levels = -0.5 * z.points.rowwise().squaredNorm() - z.log_density;
  return levels.array().isNaN().select(-HUGE_VAL, levels);
}

double Map::misfit(const Particles& draws) const {
  const Particles z = from_target(draws);
  const double mean = (z.points + z.scores).rowwise().norm().mean();
  return std::isnan(mean) ? HUGE_VAL : mean;
}

// The score of x_j, pulled back, is its gradient in z plus that of the log determinant, which a
// score of zero shows. The shares are Gershgorin's.
Marginals Map::marginals(Index dim) const {
  if (dim > most_marginals) return {};
  const Matrix origin = points_to_target(Matrix::Zero(1, dim));
  const Matrix pulled =
      from_target({origin.replicate(dim + 1, 1), {}, {}, Matrix::Identity(dim + 1, dim)}).scores;
  const Matrix directions =
      (pulled.topRows(dim).rowwise() - pulled.row(dim)).rowwise().normalized();
  if (!directions.allFinite() || directions.diagonal().minCoeff() > 0.97) return {};
  const Matrix overlaps = backend::product(directions, backend::transposed(directions));
  return {directions, overlaps.cwiseAbs().rowwise().sum().cwiseInverse()};
}

void Map::persist(Archive& archive) {
  archive("radial", radial_);
  archive("whitening", whitening_);
  archive("triangular", triangular_);
}

}  // namespace radonflow
