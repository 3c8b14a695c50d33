#include "core/particles.hpp"

#include <cmath>

#include "backend/buffer.hpp"
#include "backend/rows.hpp"
#include "backend/threads.hpp"
#include "core/checks.hpp"

namespace radonflow {

Particles evaluated(const Target& target, Matrix points) {
  const Index n = points.rows();
  Particles particles{std::move(points), Vector::Constant(n, 1.0 / n), Vector(n),
                      large_matrix(n, target.dim())};
  target.evaluate(particles.points, particles.log_density, particles.scores);
  return particles;
}

Particles rows_of(const Particles& particles, const std::vector<Index>& rows) {
  const Index n = std::ssize(rows);
  const Index dim = particles.points.cols();
  Particles chosen{large_matrix(n, dim), Vector::Constant(n, 1.0 / n), Vector(n),
                   large_matrix(n, dim)};
  backend::parallel_for(n, [&](Index i) { copy_row(particles, rows[i], chosen, i); });
  return chosen;
}

void copy_row(const Particles& from, Index row, Particles& to, Index to_row) {
  if (&from == &to && row == to_row) return;
  std::copy_n(from.points.row(row).data(), from.points.cols(), to.points.row(to_row).data());
  std::copy_n(from.scores.row(row).data(), from.scores.cols(), to.scores.row(to_row).data());
  to.log_density[to_row] = from.log_density[row];
}

void append(Particles& particles, Particles more) {
  if (more.points.rows() == 0) return;
  if (particles.points.rows() == 0) return std::swap(particles, more);
  append_rows(particles.points, more.points);
  append_rows(particles.scores, more.scores);
  const Index n = particles.points.rows();
  particles.weights.conservativeResize(n);
  particles.weights.tail(more.weights.size()) = more.weights;
  particles.log_density.conservativeResize(n);
  particles.log_density.tail(more.log_density.size()) = more.log_density;
}

void append_rows(Matrix& matrix, const MatrixView& rows) {
  matrix.conservativeResize(matrix.rows() + rows.rows(), rows.cols());
  matrix.bottomRows(rows.rows()) = rows;
}

void add_noise(MatrixSpan velocity, double diffusion, double step_size, Random random) {
  if (diffusion == 0) return;
  const double scale = std::sqrt(2 * diffusion / step_size);
  const Index block = 1 + 2048 / velocity.cols();
  backend::parallel_blocks(velocity.rows(), block, [&](Index first, Index size) {
    thread_local backend::Scratch scratch;
    auto noise = scratch.matrix(size, velocity.cols());
    auto rows = velocity.middleRows(first, size);
    random.stream(first).fill_normal(noise.data(), noise.size());
    backend::advance(rows, scale, noise, rows);
  });
}

void require_defined(const Particles& particles, Index step) {
  if (!std::isnan(backend::sum_of_squares(backend::as_column(particles.log_density)))) return;
  for (Index i = 0; i < particles.points.rows(); ++i) {
    if (!std::isnan(particles.log_density[i])) continue;
    throw std::invalid_argument(text("the log density or its score is NaN or infinite at step ",
                                     step, " for particle ", i, ", ",
                                     describe_point(particles.points.row(i).transpose())));
  }
}

std::string describe_point(const VectorView& point) {
  constexpr Index most_shown = 6;
  std::string description = text("the point (", point[0]);
  for (Index j = 1; j < std::min(point.size(), most_shown); ++j)
    description += text(", ", point[j]);
  return description + (point.size() > most_shown ? ", ...)" : ")");
}

}  // namespace radonflow
