#include "quantize/smooth_errors.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "backend/inner_loops.hpp"
#include "backend/products.hpp"
#include "backend/threads.hpp"
#include "base/normal.hpp"
#include "core/checks.hpp"
#include "quantize/cells.hpp"

namespace radonflow::compression {
namespace {

constexpr Index moments = 2, degrees = 24, feature_count = moments + degrees + 1;
constexpr Index paired_features = moments + 10;

}  // namespace

SmoothErrors::SmoothErrors(const QuantileGrid& grid, const Coordinates& coordinates,
                           const Matrix& design, Random random)
    : inputs_(design.cols()), scales_(Vector::Zero(feature_count)), single_weights_(scales_) {
  Vector steepness = Vector::Zero(design.cols());
  backend::parallel_for(design.cols(), [&](Index j) {
    Input& input = inputs_[j];
    const balancing::Levels found = balancing::levels_of(j, grid.values.col(j), grid.weights);
    const Index size = std::ssize(found.values);
    const Eigen::Map<const Vector> shares(found.shares.data(), size);
    input.values = Eigen::Map<const Vector>(found.values.data(), size);
    input.coordinates = coordinates.in_column(j, input.values);
    input.levels = shares;
    std::partial_sum(shares.begin(), shares.end(), input.levels.begin());
    input.levels -= shares / 2;
    input.reaches =
        input.levels.unaryExpr([](double level) { return std::pow(normal_quantile(level), 2); });

    const bool is_heavy = coordinates.columns[j].is_heavy;
    const Vector values = is_heavy ? Vector(design.col(j)) : input.values;
    const Vector weights =
        is_heavy ? normalised_weights("weights", Vector(), design.rows()) : Vector(shares);
    input.mean = values[0] + weights.dot((values.array() - values[0]).matrix());
    const Vector offsets = values.array() - input.mean;
    const double sd = offsets.cwiseProduct(weights.cwiseSqrt()).stableNorm();
    input.inverse_sd = std::isnormal(sd) ? 1 / sd : 0;
    const Eigen::ArrayXd z = offsets * input.inverse_sd;
    input.skewness = (weights.array() * z.cube()).sum();
    const double square_variance =
        (weights.array() * (z.square() - 1 - input.skewness * z).square()).sum();
    input.inverse_square_sd = std::isnormal(sd) ? 1 / std::sqrt(square_variance + 0.01) : 0;

    // Away from the tails, which the grid resolves no further, a long step is a gap.
    input.is_continuous = shares.maxCoeff() < 4 * grid.weights.maxCoeff();
    Vector centres = input.centres = Vector::Zero(feature_count), own = centres, slopes = centres;
    for (Index i = 0; i < size; ++i) {
      input.features(input.coordinates[i], own.data(), slopes.data());
      centres += shares[i] * own;
      if (i < 2 || i + 1 == size) continue;
      const auto step = [&](Index k) { return input.values[k] - input.values[k - 1]; };
      input.is_continuous &= step(i) < std::max(sd / 100, 4 * (step(i - 1) + step(i + 1)));
    }
    input.centres.segment(moments, degrees) = centres.segment(moments, degrees);
    for (const double coordinate : coordinates.in_column(j, design.col(j))) {
      input.features(coordinate, own.data(), slopes.data());
      steepness[j] += std::pow(slopes[feature_count - 1] / 2, 2) / design.rows();
    }
  });

  for (Index k = 0; k < moments + degrees; ++k) {
    const Index degree = k < moments ? k + 1 : k + 1 - moments;
    scales_[k] = std::sqrt((degree <= moments ? 0.5 : 1) / std::pow(degree, 3));
    single_weights_[k] = (k < moments ? 20.0 : 2.0) * design.cols() / degree;
  }
  bound_radii(design.rows(), random);
  // The pull towards a shell grows with the crowding. Near a bound the scores are so steep in the
  // coordinates that a firm hold would stall the descent, so there it gets only what it must have.
  const double crowding = static_cast<double>(design.cols()) / static_cast<double>(design.rows());
  const double firm = 5 * crowding / std::max(steepness.mean(), 1.0);
  radius_weight_ = std::max(firm, 250 * std::pow(crowding, 3)) / design.rows();
}

/// A rank may stray from its cell by a quarter of independent draws' error, at no cost.
void SmoothErrors::bound_radii(Index n, Random random) {
  const Index count = std::max<Index>(32768, 128 * n);
  Vector radii = Vector::Zero(count);
  for (const Input& input : inputs_) {
    for (double& square : radii) {
      const auto found =
          std::lower_bound(input.levels.begin(), input.levels.end() - 1, random.uniform());
      square += input.reaches[found - input.levels.begin()];
    }
  }
  std::sort(radii.begin(), radii.end());
  const auto bounds = [&](double side) -> Vector {
    return Vector::NullaryExpr(n, [&](Index rank) {
      const double level = (static_cast<double>(rank) + 0.5) / n;
      const double slack = 0.5 / n + std::sqrt(level * (1 - level) / n) / 4;
      const auto place = static_cast<Index>((level + side * slack) * count);
      return std::sqrt(radii[std::clamp<Index>(place, 0, count - 1)]);
    });
  };
  least_radii_ = bounds(-1);
  greatest_radii_ = bounds(1);
}

Index SmoothErrors::Input::piece_of(double coordinate) const {
  return std::upper_bound(coordinates.begin() + 1, coordinates.end() - 1, coordinate) -
         coordinates.begin() - 1;
}

void SmoothErrors::Input::features(double coordinate, double* found, double* slopes) const {
  std::fill_n(found, feature_count, 0);
  std::fill_n(slopes, feature_count, 0);
  if (coordinates.size() < 2) return;
  const Index i = piece_of(coordinate);
  const double run = coordinates[i + 1] - coordinates[i];
  const double share = run > 0 ? (coordinate - coordinates[i]) / run : 0;
  const double rate = run > 0 && share >= 0 && share <= 1 ? 1 / run : 0;
  const double inside = std::clamp(share, 0.0, 1.0);

  const double z = (std::lerp(values[i], values[i + 1], inside) - mean) * inverse_sd;
  found[0] = z;
  slopes[0] = (values[i + 1] - values[i]) * inverse_sd * rate;
  found[1] = (z * z - 1 - skewness * z) * inverse_square_sd;
  slopes[1] = (2 * z - skewness) * inverse_square_sd * slopes[0];

  // Bonnet's recurrence, and P′_m = m P_(m−1) + t P′_(m−1).
  const double t = 2 * std::lerp(levels[i], levels[i + 1], inside) - 1;
  const double t_slope = 2 * (levels[i + 1] - levels[i]) * rate;
  double before = 0, value = 1, slope = 0;
  for (Index k = moments; k < moments + degrees; ++k) {
    const auto m = static_cast<double>(k + 1 - moments);
    slope = m * value + t * slope;
    before = std::exchange(value, ((2 * m - 1) * t * value - (m - 1) * before) / m);
    found[k] = std::sqrt(2 * m + 1) * value - centres[k];
    slopes[k] = std::sqrt(2 * m + 1) * slope * t_slope;
  }
  found[feature_count - 1] = std::lerp(reaches[i], reaches[i + 1], inside);
  slopes[feature_count - 1] = (reaches[i + 1] - reaches[i]) * rate;
}

double SmoothErrors::value_at(Index j, double coordinate) const {
  const Input& input = inputs_[j];
  const Index i = input.piece_of(coordinate);
  const double run = input.coordinates[i + 1] - input.coordinates[i];
  const double share = run > 0 ? (coordinate - input.coordinates[i]) / run : 0;
  return std::lerp(input.values[i], input.values[i + 1], std::clamp(share, 0.0, 1.0));
}

double SmoothErrors::value(const MatrixView& points, const VectorView& weights) const {
  Matrix gradient(points.rows(), points.cols());
  return value_and_gradient(points, weights, gradient);
}

double SmoothErrors::value_and_gradient(const MatrixView& points, const VectorView& /*weights*/,
                                        MatrixSpan gradient) const {
  const Index n = points.rows(), dim = points.cols();
  const auto with_room = [&](Index count) {
    return Features{Matrix(n, dim * count), Matrix(n, dim * count)};
  };
  Features paired = with_room(paired_features), reaches = with_room(1),
           leading = with_room(backend::kernel_features);
  Vector energies(dim);
  backend::parallel_for(dim, [&](Index j) {
    Matrix found(n, feature_count), slopes(n, feature_count);
    for (Index i = 0; i < n; ++i) inputs_[j].features(points(i, j), &found(i, 0), &slopes(i, 0));
    reaches.values.col(j) = found.rightCols(1);
    reaches.slopes.col(j) = slopes.rightCols(1);
    found = found * scales_.asDiagonal();
    slopes = slopes * scales_.asDiagonal();
    const Vector errors = found.colwise().mean(), pulls = single_weights_.cwiseProduct(errors);
    energies[j] = errors.dot(pulls);
    gradient.col(j) = 2.0 / n * slopes * pulls;
    for (Features* some : {&paired, &leading}) {
      const Index count = some->values.cols() / dim;
      some->values.middleCols(j * count, count) = found.leftCols(count);
      some->slopes.middleCols(j * count, count) = slopes.leftCols(count);
    }
  });
  double sum = energies.sum();
  if (dim > 1) sum += add_pairs(paired, gradient);
  if (dim > 2) sum += add_products(leading, gradient);
  return sum + add_radii(reaches, gradient);
}

double SmoothErrors::add_pairs(const Features& features, MatrixSpan gradient) const {
  const double weight = 2, n = static_cast<double>(gradient.rows());
  Matrix errors = backend::product(backend::transposed(features.values), features.values) / n;
  for (Index at = 0; at < errors.rows(); at += paired_features) {
    errors.block(at, at, paired_features, paired_features).setZero();
  }
  const Matrix terms = backend::product(features.values, errors).cwiseProduct(features.slopes);
  for (Index j = 0; j < gradient.cols(); ++j) {
    gradient.col(j) +=
        2 * weight / n * terms.middleCols(j * paired_features, paired_features).rowwise().sum();
  }
  return weight / 2 * errors.squaredNorm();
}

double SmoothErrors::add_radii(const Features& reaches, MatrixSpan gradient) const {
  const Vector radii = (reaches.values.rowwise().sum().array() + 1e-9).sqrt();
  const IndexVector order = ranking(radii);
  Vector excess(radii.size());
  excess(order) = radii(order) - radii(order).cwiseMax(least_radii_).cwiseMin(greatest_radii_);
  gradient += (radius_weight_ * excess.cwiseQuotient(radii)).asDiagonal() * reaches.slopes;
  return radius_weight_ * excess.squaredNorm();
}

double SmoothErrors::add_products(const Features& features, MatrixSpan gradient) const {
  using backend::points_in_a_panel;
  const Index n = gradient.rows(), dim = gradient.cols(), width = features.values.cols();
  // A typical function's variance then lies mostly in terms of one or two inputs, however many.
  // A larger γ would drive the points out of the corners, and bias functions of many inputs.
  const double gamma = std::min(0.08, 1.0 / static_cast<double>(dim));
  const Index count = backend::block_count(n, points_in_a_panel);
  Matrix panels = Matrix::Zero(count * width, points_in_a_panel);
  Vector is_point = Vector::Zero(count * points_in_a_panel), sums(n);
  is_point.head(n).setOnes();
  for (Index i = 0; i < n; ++i) {
    panels.col(i % points_in_a_panel).segment(i / points_in_a_panel * width, width) =
        gamma * features.values.row(i).transpose();
  }
  const double factor = 1 / (gamma * static_cast<double>(n * n));
  backend::parallel_blocks(n, 16, [&](Index first, Index size) {
    Vector scratch(24 * dim), slopes(dim);
    for (Index i = first; i < first + size; ++i) {
      sums[i] = backend::product_kernel_sum(features.values.row(i).data(),
                                            features.slopes.row(i).data(), dim, panels.data(),
                                            is_point.data(), count, slopes.data(), scratch.data());
      gradient.row(i) += 2 * factor * slopes;
    }
  });
  return factor * (sums.array() - static_cast<double>(n)).sum();
}

}  // namespace radonflow::compression
