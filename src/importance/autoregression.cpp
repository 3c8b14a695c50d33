#include "importance/autoregression.hpp"

#include <cmath>
#include <numbers>

#include "backend/elementwise.hpp"
#include "backend/products.hpp"
#include "backend/threads.hpp"
#include "base/normal.hpp"
#include "core/linear_algebra.hpp"

namespace radonflow {
namespace {

using Eigen::ArrayXd;

constexpr double farthest_input = 12, greatest_log_scale = 25;
constexpr double heaviest_tail = 0.3, lightest_tail = 1.3, greatest_skew = 2;
constexpr Index block = 256;

ArrayXd exp_of(ArrayXd x) {
  backend::apply_exp(x.matrix());
  return x;
}

ArrayXd log1p_of(ArrayXd x) {
  backend::apply_log1p(x.matrix());
  return x;
}

ArrayXd asinh_of(const ArrayXd& x) {
  return x.sign() * log1p_of(x.abs() + (1 + x.square()).sqrt() - 1);
}

/// sinh(factor · asinh x + shift)
ArrayXd reshaped(const ArrayXd& x, double factor, double shift) {
  const ArrayXd power = exp_of(factor * asinh_of(x) + shift);
  return (power - 1 / power) / 2;
}

ArrayXd bounded(const ArrayXd& log_scale) {
  return log_scale.max(-greatest_log_scale).min(greatest_log_scale);
}

}  // namespace

void Inputs::set(Index coordinate, const ArrayXd& x) {
  const auto row = [&](Input kind) { return rows.row(row_of(coordinate, kind)).array(); };
  row(Input::plain) = x;
  row(Input::clamped) = x.max(-farthest_input).min(farthest_input);
  row(Input::square) = row(Input::clamped).square();
  row(Input::bend) = (1 + row(Input::square)).sqrt();
  row(Input::gate) = row(Input::clamped) / row(Input::bend);
}

void Terms::add(Index first, Index second) {
  left.push_back(first);
  right.push_back(second);
}

ArrayXd Terms::sum(const Inputs& inputs) const {
  ArrayXd total = ArrayXd::Zero(inputs.rows.cols());
  for (Index k = 0; k < size(); ++k) total += coefficients[k] * term(k, inputs);
  return total;
}

Regression::Image Regression::from_target(const Inputs& inputs) const {
  Image image;
  image.log_slope = -bounded(log_scale.sum(inputs));
  image.inverse_scale = exp_of(image.log_slope);
  image.y = (inputs.plain(coordinate) - location.sum(inputs)) * image.inverse_scale;
  image.z = is_shaped ? reshaped(image.y, tail, -skew) : image.y;
  if (is_shaped)
    image.log_slope +=
        std::log(tail) + (log1p_of(image.z.square()) - log1p_of(image.y.square())) / 2;
  return image;
}

ArrayXd Regression::to_target(const Inputs& inputs, ArrayXd z) const {
  if (is_shaped) z = reshaped(z, 1 / tail, skew / tail);
  return location.sum(inputs) + exp_of(bounded(log_scale.sum(inputs))) * z;
}

void Regression::shift(const VectorView& move) {
  location.coefficients += move.head(location.size());
  log_scale.coefficients += move.segment(location.size(), log_scale.size());
  if (!is_shaped) return;
  skew = std::clamp(skew + move.tail(2)[0], -greatest_skew, greatest_skew);
  tail = std::clamp(tail * std::exp(move.tail(2)[1]), heaviest_tail, lightest_tail);
}

void Regression::differentiate(const Inputs& inputs, const Image& image, const ArrayXd& factors,
                               MatrixSpan slopes) const {
  const ArrayXd &y = image.y, cosh = (1 + image.z.square()).sqrt(), root = (1 + y.square()).sqrt();
  const ArrayXd by_angle = image.z * (1 / cosh - cosh) * factors;
  const ArrayXd by_y = (by_angle * tail - factors * y / root) / root;
  Index row = 0;
  for (Index k = 0; k < location.size(); ++k)
    slopes.row(row++) = -by_y * image.inverse_scale * location.term(k, inputs);
  for (Index k = 0; k < log_scale.size(); ++k)
    slopes.row(row++) = -(by_y * y + factors) * log_scale.term(k, inputs);
  if (!is_shaped) return;
  slopes.row(row) = -by_angle;
  slopes.row(row + 1) = by_angle * tail * asinh_of(y) + factors;
}

Autoregression::Autoregression(Vector centre, Vector scale)
    : centre_(std::move(centre)), scale_(std::move(scale)), regressions_(dim()) {
  for (Index j = 0; j < dim(); ++j) regressions_[j].coordinate = j;
}

Autoregression Autoregression::around(const MatrixView& point, double log_volume) const {
  Autoregression map = *this;
  map.turns_ = Vector();
  const Matrix middle = map.to_target(Matrix::Zero(1, dim()));
  const double entropy =
      dim() * (0.5 - std::log(normal_density(0))) - map.from_target(middle).second[0];
  const double factor = std::exp(std::clamp((log_volume - entropy) / dim(), -10.0, 0.0));
  map.centre_ = turned(point, turns_).transpose() + factor * (centre_ - middle.transpose());
  map.scale_ *= factor;
  map.turns_ = turns_;
  return map;
}

Matrix Autoregression::to_target(const MatrixView& z) const {
  Matrix x(z.rows(), dim());
  backend::parallel_blocks(z.rows(), block, [&](Index first, Index size) {
    Inputs inputs(dim(), size);
    for (const Regression& regression : regressions_) {
      const Index j = regression.coordinate;
      const ArrayXd standard = regression.to_target(inputs, z.col(j).segment(first, size));
      inputs.set(j, standard);
      x.col(j).segment(first, size) = centre_[j] + scale_[j] * standard;
    }
  });
  return turned(std::move(x), -turns_);
}

std::pair<Matrix, Vector> Autoregression::from_target(const MatrixView& x) const {
  Matrix z = turned(x, turns_);
  Vector log_slopes = Vector::Constant(x.rows(), -scale_.array().log().sum());
  if (turns_.any()) log_slopes += ((z - x).cwiseProduct(z + x)).rowwise().sum() / 2;
  backend::parallel_blocks(x.rows(), block, [&](Index first, Index size) {
    Inputs inputs(dim(), size);
    for (const Regression& regression : regressions_) {
      const Index j = regression.coordinate;
      auto column = z.col(j).segment(first, size);
      inputs.set(j, (column.array() - centre_[j]) / scale_[j]);
      const Regression::Image image = regression.from_target(inputs);
      column = image.z;
      log_slopes.segment(first, size).array() += image.log_slope;
    }
  });
  return {std::move(z), std::move(log_slopes)};
}

Vector Autoregression::log_gaussian(const MatrixView& x) const {
  const auto [z, log_slopes] = from_target(x);
  const Vector levels = log_slopes - z.rowwise().squaredNorm() / 2;
  return (levels.array() > -1e100).select(levels, -1e100);  // also for NaN
}

double Autoregression::complexity() const {
  constexpr double picked = 3;
  double count = 0;
  for (Index linear = 2; const Regression& each : regressions_)
    count += each.parameters() +
             (picked - 1) * (each.location.size() + each.log_scale.size() - linear++);
  return count;
}

Vector least_squares_step(const MatrixView& rows) {
  constexpr double damping = 1e-9;
  const Index size = rows.rows() - 1;
  Matrix gram = backend::product(rows.topRows(size), backend::transposed(rows));
  gram.diagonal() = gram.diagonal().array() * (1 + damping) + damping;
  const auto factor = Cholesky::of(gram.leftCols(size));
  return factor ? Vector(factor->inverse.lazyProduct(gram.col(size))) : Vector::Zero(size);
}

Matrix turned(Matrix points, const Vector& turns) {
  constexpr double margin = 1e-16;
  for (Index j = 0; j < turns.size(); ++j) {
    if (turns[j] == 0) continue;
    for (double& x : points.col(j)) {
      const double level = normal_cdf(x) + turns[j];
      x = normal_quantile(std::clamp(level - std::floor(level), margin, 1 - margin));
    }
  }
  return points;
}

Vector joining_turns(const MatrixView& points, const Vector& weights) {
  constexpr Index bins = 32;
  constexpr double least_at_each_end = 0.003, concentration = 8, much_emptier = 0.3;
  const Matrix smoothing = Matrix::NullaryExpr(bins, bins, [](Index edge, Index bin) {
    return std::exp(concentration * std::cos(2 * std::numbers::pi * (bin + 0.5 - edge) / bins));
  });
  Vector turns = Vector::Zero(points.cols());
  for (Index j = 0; j < points.cols(); ++j) {
    Vector masses = Vector::Zero(bins);
    for (Index i = 0; i < points.rows(); ++i)
      masses[std::min<Index>(bins * normal_cdf(points(i, j)), bins - 1)] += weights[i];
    if (std::min(masses[0], masses[bins - 1]) < least_at_each_end) continue;
    const Vector density = smoothing.lazyProduct(masses);
    Index emptiest = 0;
    if (density.minCoeff(&emptiest) < much_emptier * density[0])
      turns[j] = 1 - static_cast<double>(emptiest) / bins;
  }
  return turns;
}

void Terms::persist(Archive& archive) {
  for (auto [name, rows] : {std::pair{"left", &left}, std::pair{"right", &right}}) {
    IndexVector stored = Eigen::Map<IndexVector>(rows->data(), std::ssize(*rows));
    archive(name, stored);
    rows->assign(stored.begin(), stored.end());
  }
  archive("coefficients", coefficients);
}

void Regression::persist(Archive& archive) {
  archive("coordinate", coordinate);
  archive("location", location);
  archive("log_scale", log_scale);
  archive("is_shaped", is_shaped);
  archive("skew", skew);
  archive("tail", tail);
}

void Autoregression::persist(Archive& archive) {
  archive("turns", turns_);
  archive("centre", centre_);
  archive("scale", scale_);
  archive("regressions", regressions_);
}

}  // namespace radonflow
