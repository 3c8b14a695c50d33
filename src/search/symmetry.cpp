#include "search/symmetry.hpp"

#include <cmath>
#include <map>

#include "backend/products.hpp"
#include "backend/threads.hpp"
#include "core/linear_algebra.hpp"
#include "core/particles.hpp"
#include "search/log_weights.hpp"

namespace radonflow {
namespace {

using backend::product;
using backend::transposed;

constexpr Index greatest_order = 5040, most_entries = 2'500'000;  // 7! maps of 22 dimensions
constexpr Index rows_at_a_time = 32;
constexpr double same_place = 0.02;  // in widths

/// Every product of the `generators`, or none if there are too many. They are looked up by a random
/// linear function of their entries.
std::vector<Matrix> closure(const Matrix& generators, const Vector& widths) {
  const Index dim = widths.size();
  const Matrix key = Random(0).normal_matrix(dim, dim).normalized();
  std::vector<Matrix> elements;
  std::multimap<double, Index> places;
  const auto add = [&](Matrix element) {
    const auto in_widths = [&](const Matrix& map) -> Matrix {
      return widths.asDiagonal() * map * widths.cwiseInverse().asDiagonal();
    };
    const double along = in_widths(element).cwiseProduct(key).sum();
    const auto is_same = [&](const auto& other) {
      return in_widths(elements[other.second] - element).norm() < same_place;
    };
    if (std::any_of(places.lower_bound(along - same_place), places.upper_bound(along + same_place),
                    is_same))
      return;
    places.emplace(along, std::ssize(elements));
    elements.push_back(std::move(element));
  };
  add(Matrix::Identity(dim, dim));
  for (Index g = 0; g < std::ssize(elements); ++g) {
    if (std::ssize(elements) > std::min(greatest_order, most_entries / (dim * dim)) ||
        !(elements[g].norm() < 1e100))
      return {};
    for (Index first = 0; first < generators.rows(); first += dim)
      add(product(elements[g], generators.middleRows(first, dim)));
  }
  return elements;
}

}  // namespace

std::optional<Symmetry> Symmetry::with(const Matrix& map, const Vector& centre,
                                       const Vector& widths) const {
  const Index dim = centre.size();
  Symmetry wider;
  wider.generators_ = generators_;
  append_rows(wider.generators_, map);
  const std::vector<Matrix> elements = closure(wider.generators_, widths);
  const Index count = std::ssize(elements);
  if (count <= order()) return {};

  wider.elements_.resize(count * dim, dim);
  wider.metric_.setZero(dim, dim);
  for (Index g = 0; g < count; ++g) {
    wider.elements_.middleRows(g * dim, dim) = elements[g];
    const Matrix scaled = elements[g] * widths.cwiseInverse().asDiagonal();
    backend::add_product(1.0 / count, scaled, transposed(scaled), wider.metric_);
  }
  const auto factor = Cholesky::of(wider.metric_);
  if (!factor) return {};
  wider.inverse_metric_ = factor->inverse;
  wider.pulls_ = (wider.elements_ * (wider.metric_ * centre)).reshaped<Eigen::RowMajor>(count, dim);
  return wider;
}

MatrixView Symmetry::element(Index g) const {
  return elements_.middleRows(g * elements_.cols(), elements_.cols());
}

template <class Body>
void Symmetry::with_affinities(const MatrixView& points, const Body& body) const {
  if (order() == 1) return;
  backend::parallel_blocks(points.rows(), rows_at_a_time, [&](Index first, Index size) {
    const Matrix block = product(points.middleRows(first, size), transposed(pulls_));
    for (Index i = 0; i < size; ++i) body(first + i, VectorView(block.row(i)));
  });
}

Vector Symmetry::log_shares(const MatrixView& points) const {
  Vector shares = Vector::Zero(points.rows());
  with_affinities(points, [&](Index row, const VectorView& affinities) {
    shares[row] = affinities[0] - log_sum(affinities);
  });
  return shares;
}

// g keeps the metric A, so the scores' map g⁻ᵀ is A⁻¹ g A.
void Symmetry::move(Particles& draws, Index row, Index g) const {
  if (g == 0) return;
  draws.points.row(row) = draws.points.row(row) * element(g);
  if (draws.scores.size() > 0)
    draws.scores.row(row) = draws.scores.row(row) * inverse_metric_ * element(g) * metric_;
}

Matrix Symmetry::folded(Matrix points) const {
  Particles moved{std::move(points), {}, {}, {}};
  with_affinities(moved.points, [&](Index row, const VectorView& affinities) {
    const auto best = std::find(affinities.begin(), affinities.end(), affinities.maxCoeff());
    move(moved, row, (best - affinities.begin()) % order());
  });
  return std::move(moved.points);
}

Particles Symmetry::fold(Particles draws, Random random) const {
  with_affinities(draws.points, [&](Index row, const VectorView& affinities) {
    Random own = random.stream(row);
    move(draws, row, choose(affinities, own));
  });
  return draws;
}

// The maps are dealt out like cards, so each gets its share more exactly than by chance.
Particles Symmetry::unfold(Particles draws, Random random) const {
  if (order() == 1) return draws;
  const IndexVector rows = random.permutation(draws.points.rows());
  const IndexVector maps = random.permutation(order());
  for (Index i = 0; i < rows.size(); ++i) move(draws, rows[i], maps[i % order()]);
  return draws;
}

Particles Symmetry::image(Particles points, Index g) const {
  for (Index i = 0; i < points.points.rows(); ++i) move(points, i, g);
  return points;
}

Matrix Symmetry::images(const VectorView& point, Index most, Random random) const {
  const Matrix copies = point.transpose().replicate(std::min(most, order()), 1);
  return unfold({copies, {}, {}, {}}, random).points;
}

void Symmetry::persist(Archive& archive) {
  archive("generators", generators_);
  archive("elements", elements_);
  archive("pulls", pulls_);
  archive("metric", metric_);
  archive("inverse_metric", inverse_metric_);
}

}  // namespace radonflow
