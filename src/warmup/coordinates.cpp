#include "warmup/coordinates.hpp"

#include <cmath>

#include "backend/buffer.hpp"
#include "backend/rows.hpp"

namespace radonflow {

void Coordinates::fit_affine(const Particles& draws, bool walled) {
  rescalings_.clear();
  whitening_.fit(draws, walled);
}

void Coordinates::fit(Particles draws, bool walled) {
  rescalings_ = walled ? std::vector<Rescaling>() : fit_rescalings(draws);
  whitening_.fit(draws, walled);
}

Particles Coordinates::from_target(Particles x) const {
  for (const Rescaling& rescaling : rescalings_)
    rescaling.from_target(x.points, x.scores, x.log_density);
  return whitening_.from_target(std::move(x));
}

Particles Coordinates::to_target(Particles z) const {
  Particles x = whitening_.to_target(std::move(z));
  for (auto last = rescalings_.rbegin(); last != rescalings_.rend(); ++last) {
    last->to_target(x.points, x.scores, x.log_density);
  }
  return x;
}

void Coordinates::points_to_target(const MatrixView& z, const MatrixSpan& x) const {
  Particles none;
  whitening_.to_target(z, x);
  for (auto last = rescalings_.rbegin(); last != rescalings_.rend(); ++last) {
    last->to_target(x, none.scores, none.log_density);
  }
}

Matrix Coordinates::points_to_target(const MatrixView& z) const {
  Matrix x = large_matrix(z.rows(), z.cols());
  points_to_target(z, x);
  return x;
}

Matrix Coordinates::points_from_target(const MatrixView& x) const {
  return from_target({backend::copy_of(x), {}, {}, {}}).points;
}

Vector Coordinates::log_approximation(const MatrixView& x) const {
  const Particles z = from_target({x, {}, Vector::Zero(x.rows()), {}});
  return -0.5 * z.points.rowwise().squaredNorm() - z.log_density;
}

std::vector<Index> Coordinates::strongly_rescaled() const {
  const Vector& scale = whitening_.scale();
  Vector swing = Vector::Zero(scale.size());
  for (const Rescaling& rescaling : rescalings_) {
    swing(rescaling.driven) += rescaling.rates.cwiseAbs() * scale[rescaling.driver];
  }
  std::vector<Index> strong;
  for (Index j = 0; j < swing.size(); ++j) {
    if (swing[j] > std::log(2)) strong.push_back(j);
  }
  return strong;
}

Coordinates Coordinates::affine_part() const {
  Coordinates affine;
  affine.whitening_ = whitening_;
  return affine;
}

void Coordinates::evaluate(const Target& target, const MatrixView& z, VectorSpan log_density,
                           MatrixSpan scores) const {
  thread_local backend::Scratch spare;
  backend::Scratch scratch = std::move(spare);  // the target may itself be sampling on this thread
  auto x = scratch.matrix(z.rows(), z.cols());
  points_to_target(z, x);
  target.evaluate(x, log_density, scores);
  for (const Rescaling& rescaling : rescalings_) rescaling.from_target(x, scores, log_density);
  whitening_.score_from_target(scores);
  log_density.array() += whitening_.log_determinant();
  spare = std::move(scratch);
}

void Coordinates::persist(Archive& archive) {
  archive("rescalings", rescalings_);
  archive("whitening", whitening_);
}

}  // namespace radonflow
