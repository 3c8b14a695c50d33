#include "warmup/coordinates.hpp"

#include <cmath>

#include "backend/buffer.hpp"
#include "backend/threads.hpp"

namespace radonflow {

void Coordinates::fit_affine(const Particles& draws, bool walled) {
  rescalings_.clear();
  whitening_.fit(draws, walled);
}

void Coordinates::fit(Particles draws, bool walled) {
  rescalings_ = walled ? std::vector<Rescaling>() : fit_rescalings(draws);
  whitening_.fit(draws, walled);
}

template <class Body>
void Coordinates::for_each_rescaled_row(Index rows, const Body& body) const {
  Index exponentials = 0;
  for (const Rescaling& rescaling : rescalings_) exponentials += rescaling.driven.size();
  if (exponentials > 0) backend::parallel_rows(rows, 8.0 * exponentials, body);
}

void Coordinates::rescale_from_target(MatrixSpan points, MatrixSpan scores,
                                      VectorSpan log_density) const {
  for_each_rescaled_row(points.rows(), [&](Index i) {
    for (const Rescaling& rescaling : rescalings_) {
      log_density[i] +=
          rescaling.from_target(&points(i, 0), scores.size() > 0 ? &scores(i, 0) : nullptr);
    }
  });
}

Particles Coordinates::from_target(Particles x) const {
  rescale_from_target(x.points, x.scores, x.log_density);
  return whitening_.from_target(std::move(x));
}

Particles Coordinates::to_target(const Particles& z) const {
  Particles x = whitening_.to_target(z);
  for_each_rescaled_row(x.points.rows(), [&](Index i) {
    for (auto last = rescalings_.rbegin(); last != rescalings_.rend(); ++last) {
      x.log_density[i] -= last->to_target(&x.points(i, 0), &x.scores(i, 0));
    }
  });
  return x;
}

void Coordinates::points_to_target(const MatrixView& z, MatrixSpan x) const {
  whitening_.to_target(z, x);
  for_each_rescaled_row(x.rows(), [&](Index i) {
    for (auto last = rescalings_.rbegin(); last != rescalings_.rend(); ++last) {
      last->to_target(&x(i, 0), nullptr);
    }
  });
}

Matrix Coordinates::points_to_target(const MatrixView& z) const {
  Matrix x(z.rows(), z.cols());
  points_to_target(z, x);
  return x;
}

Matrix Coordinates::points_from_target(const MatrixView& x) const {
  return from_target({x, {}, Vector::Zero(x.rows()), {}}).points;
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
  auto both = scratch.matrix(2 * z.rows(), z.cols());
  auto x = both.topRows(z.rows()), x_scores = both.bottomRows(z.rows());
  points_to_target(z, x);
  target.evaluate(x, log_density, x_scores);
  rescale_from_target(x, x_scores, log_density);
  whitening_.score_from_target(x_scores, scores);
  log_density.array() += whitening_.log_determinant();
  spare = std::move(scratch);
}

void Coordinates::persist(Archive& archive) {
  archive("rescalings", rescalings_);
  archive("whitening", whitening_);
}

}  // namespace radonflow
