#include "radon/shear.hpp"

#include "backend/inner_loops.hpp"

namespace radonflow::radon {

std::vector<Index> nearest_to(Index axis, const Matrix& directions) {
  std::vector<Index> rows;
  for (Index row = 0; row < directions.rows(); ++row) {
    Index nearest = 0;
    directions.row(row).cwiseAbs().maxCoeff(&nearest);
    if (nearest == axis) rows.push_back(row);
  }
  return rows;
}

Shear::Shear(const Shape& shape, Index axis) : axis_(axis), length_(shape[axis]) {
  const Index dim = std::ssize(shape);
  Index n_lines = 1;
  for (Index k = 0; k < dim; ++k) {
    if (k == axis) continue;
    n_lines *= shape[k];
    margin_ += shape[k] / 2;
    if (k > axis) stride_ *= shape[k];
  }
  centres_.resize(n_lines, dim);
  for (Index line = 0; line < n_lines; ++line) {
    for (Index k = dim - 1, cell = first_cell(line); k >= 0; cell /= shape[k--]) {
      centres_(line, k) =
          k == axis ? 0 : static_cast<double>(cell % shape[k]) - (shape[k] - 1) / 2.0;
    }
  }
}

std::pair<Index, double> Shear::start(Index line, const Direction& direction) const {
  double offset = 0;
  for (Index k = 0; k < direction.size(); ++k) offset += centres_(line, k) * direction[k];
  const double place = static_cast<double>(margin_) + offset / direction[axis_];
  const auto whole = static_cast<Index>(place);
  return {whole, place - static_cast<double>(whole)};
}

Matrix Shear::lines(const Vector& values) const {
  Matrix lines = Matrix::Zero(n_lines(), length_ + 2);
  for (Index line = 0; line < n_lines(); ++line) {
    const double* cells = &values[first_cell(line)];
    for (Index i = 0; i < length_; ++i) lines(line, 1 + i) = cells[i * stride_];
  }
  return lines;
}

Vector Shear::profile(const Matrix& lines, const Direction& direction) const {
  Vector profile = Vector::Zero(profile_size() + 1);
  for (Index line = 0; line < n_lines(); ++line) {
    const auto [whole, fraction] = start(line, direction);
    backend::add_shifted(&profile[whole], &lines(line, 0), length_ + 1, 1 - fraction);
  }
  return profile.head(profile_size());
}

void Shear::spread(const Matrix& profiles, const Matrix& directions, Index first, Index count,
                   Vector& values) const {
  Matrix sums = Matrix::Zero(count, length_);
  for (Index k = 0; k < directions.rows(); ++k) {
    const Direction direction = directions.row(k);
    for (Index line = 0; line < count; ++line) {
      const auto [whole, fraction] = start(first + line, direction);
      backend::add_shifted(&sums(line, 0), &profiles(k, whole), length_, fraction);
    }
  }
  for (Index line = 0; line < count; ++line) {
    double* cells = &values[first_cell(first + line)];
    for (Index i = 0; i < length_; ++i) cells[i * stride_] += sums(line, i);
  }
}

}  // namespace radonflow::radon
