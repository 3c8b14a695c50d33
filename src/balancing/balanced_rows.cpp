#include "balancing/balanced_rows.hpp"

#include <cmath>

#include "backend/products.hpp"
#include "balancing/marginals.hpp"
#include "balancing/products.hpp"
#include "core/checks.hpp"

namespace radonflow {

using namespace balancing;

namespace {

constexpr double product_weight = 0.15;

// A large row adds more to every mismatch, so exchanges favour small ones unless their sizes are
// matched too. That pull is of a fixed strength, against errors that grow as √n.
void add_joint_terms(const MatrixView& z, const Vector& shares, const IndexVector& line, Index n,
                     Mismatches& terms) {
  Matrix sizes(z.rows(), 2);
  sizes << z.cwiseAbs().rowwise().maxCoeff(), z.rowwise().norm();
  terms.push_back(std::make_unique<MarginalMismatch>(sizes, shares, line, n, 3 / std::sqrt(n)));
  if (z.cols() * z.cols() > n) return;  // more products than this cannot be matched
  const Matrix weighted = shares.asDiagonal() * z;
  terms.push_back(std::make_unique<ProductMismatch>(
      z(line, Eigen::indexing::all), backend::product(backend::transposed(weighted), z), n,
      product_weight));
}

}  // namespace

IndexVector balanced_rows(const MatrixView& columns, const VectorView& weights, Index n,
                          Random random, const MatrixView& whitened) {
  const Vector shares = weights.size() > 0 ? Vector(weights / weights.sum())
                                           : normalised_weights("weights", weights, columns.rows());
  const Index available = (shares.array() > 0).count();
  require(n >= 1 && n <= available, "n must be from 1 to ", available, ", not ", n);
  IndexVector line =
      random_line(shares.cwiseMax(0.0), n, std::max<Index>(16384, 8 * n), random.stream(0));

  Mismatches terms;
  auto marginals = std::make_unique<MarginalMismatch>(columns, shares, line, n, 1.0);
  if (columns.cols() > 1) {
    const Matrix directions = marginals->inverse_scales().asDiagonal() *
                              random.stream(1).normal_matrix(columns.cols(), 6);
    terms.push_back(std::make_unique<MarginalMismatch>(backend::product(columns, directions),
                                                       shares, line, n, 1.0 / columns.cols()));
  }
  terms.push_back(std::move(marginals));
  if (whitened.cols() > 1) add_joint_terms(whitened, shares, line, n, terms);

  // Among many columns no row is much better than the next, so fewer are looked at.
  const Index haste = columns.cols() > 100 ? 4 : 1;
  const Index attempts = 256 + 3 * std::min(n, line.size() - n) / 2;
  Exchanges exchanges(
      std::move(line), n, std::move(terms),
      {.attempts = attempts, .chosen = 64 / haste, .spare = 384 / haste, .tolerance = 0.7},
      random.stream(2));
  while (exchanges.advance()) {
  }
  return exchanges.chosen();
}

}  // namespace radonflow
