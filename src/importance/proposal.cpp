#include "importance/proposal.hpp"

#include <cmath>

#include "backend/products.hpp"
#include "base/normal.hpp"
#include "estimates/reference.hpp"
#include "importance/weights.hpp"

namespace radonflow {
namespace {

constexpr double jump_share = 0.15;

// The law of z is a mixture of stretches. Each of the first d is wide in one coordinate. The others
// are alike in all: a ladder whose rungs are two standard deviations of the radius apart, and a
// wide one.
constexpr Index rungs = 9, plain_rung = 5;

/// log N(0, widths²) at each z, with a column for each stretch.
Matrix stretch_densities(const MatrixView& z, const Matrix& widths) {
  const Vector constants = (normal_density(0) / widths.array()).log().rowwise().sum();
  const Matrix curvatures = -0.5 / widths.transpose().array().square();
  return backend::product(Matrix(z.cwiseAbs2()), curvatures).rowwise() + constants.transpose();
}

}  // namespace

// A posterior's tails are no heavier than its prior's, and far beyond those a model may well fail.
Matrix Proposal::widths(Index map) const {
  constexpr double wide = 2.5, beyond_the_prior = 1.2;
  Vector widest = Vector::Constant(dim(), wide);
  if (has_prior) widest = (beyond_the_prior / maps[map].scale().array()).max(1.0).min(wide);
  Matrix widths = Matrix::Ones(dim() + rungs + 1, dim());
  widths.diagonal() = widest;
  for (Index rung = 0; rung < rungs; ++rung)
    widths.row(dim() + rung) =
        widest.cwiseMin(std::pow(1 + 1.2 / std::sqrt(dim()), rung - plain_rung));
  widths.bottomRows(1) = widest.transpose();
  return widths;
}

Vector Proposal::log_stretch_shares() const {
  constexpr double fitted = 0.81;
  Vector shares(dim() + rungs + 1);
  shares << Vector::Constant(dim(), 0.1 / dim()), Vector::Constant(rungs, 0.002), 0.02;
  shares[dim() + plain_rung + 1] += 0.05;
  shares.segment(dim(), rungs) +=
      fitted * (ladder.size() > 0 ? ladder : Vector(Vector::Unit(rungs, plain_rung)));
  return (shares / shares.sum()).array().log();
}

Matrix Proposal::stretch_terms(const MatrixView& z, Index map) const {
  return stretch_densities(z, widths(map)).rowwise() + log_stretch_shares().transpose();
}

// By expectation–maximisation. The plain rung alone serves, unless the others gain more than
// chance.
void Proposal::fit_ladder(const MatrixView& points, const Vector& weights) {
  constexpr int steps = 30;
  const Cloud cloud = Cloud::of(points, weights, 2000);
  const Matrix owners = shares_of_maps(cloud.points);
  Matrix densities = Matrix::Zero(owners.rows(), rungs);  // as multiples of each row's sum
  for (Index k = 0; k < size(); ++k) {
    const Matrix terms = stretch_densities(maps[k].from_target(cloud.points).first,
                                           widths(k).middleRows(dim(), rungs));
    const Matrix own =
        owners.col(k).asDiagonal() * (terms.colwise() - log_row_sums(terms)).array().exp().matrix();
    densities.array() += own.array().isFinite().select(own.array(), 0) + 1e-12;
  }
  ladder = Vector::Constant(rungs, 1.0 / rungs);
  for (int step = 0; step < steps; ++step) {
    const Vector ratios = cloud.weights.cwiseQuotient(densities.lazyProduct(ladder));
    ladder.array() *= densities.transpose().lazyProduct(ratios).array();
  }
  const Vector gains =
      densities.lazyProduct(ladder).cwiseQuotient(densities.col(plain_rung)).array().log();
  if (cloud.weights.dot(gains) < 0.03 + rungs / effective_size(weights)) ladder = Vector();
}

void Proposal::adopt(const Proposal& other, double share) {
  Vector joined(size() + other.size());
  joined << log_shares.array() + std::log1p(-share), other.log_shares.array() + std::log(share);
  log_shares = joined;
  maps.insert(maps.end(), other.maps.begin(), other.maps.end());
}

void Proposal::patch(const MatrixView& point, double log_volume, double share) {
  Index nearest = 0;
  log_terms(point).row(0).maxCoeff(&nearest);
  adopt(Proposal(maps[nearest].around(point, log_volume), has_prior), share);
}

Index Proposal::separate_maps(const MatrixView& points, const Vector& weights) const {
  constexpr double pure = 0.95;
  const Matrix shares = shares_of_maps(points), own = weights.asDiagonal() * shares;
  const auto alone =
      own.cwiseProduct(shares).colwise().sum().array() > pure * own.colwise().sum().array();
  return std::max<Index>(alone.count(), 1);
}

Matrix Proposal::draw(Index count, Random random) const {
  Matrix z(count, dim());
  IndexVector owners(count), stretches(count);
  for (Index group = 0; group < std::min(group_count, count); ++group) {
    const Index rows = (count - group + group_count - 1) / group_count;
    const auto own = Eigen::seqN(group, rows, group_count);
    const auto of_maps = resampled(shares_of(log_shares), rows, Random(random.bits()));
    const auto of_stretches =
        resampled(shares_of(log_stretch_shares()), rows, Random(random.bits()));
    owners(own) = Eigen::Map<const IndexVector>(of_maps.data(), rows);
    stretches(own) = Eigen::Map<const IndexVector>(of_stretches.data(), rows);
    for (Index j = 0; j < dim(); ++j) {
      const IndexVector strata = random.permutation(rows);
      for (Index i = 0; i < rows; ++i)
        z(own[i], j) = normal_quantile((strata[i] + random.uniform()) / rows);
    }
  }
  return to_target(std::move(z), owners, stretches);
}

Matrix Proposal::move(const MatrixView& points, const VectorView& steps, Random random) const {
  Matrix z(points.rows(), dim());
  IndexVector owners = IndexVector::Zero(points.rows()), stretches(points.rows());
  if (size() > 1) {
    const Matrix terms = log_terms(points);
    for (Index i = 0; i < z.rows(); ++i) owners[i] = choose(terms.row(i).transpose(), random);
  }
  for (Index k = 0; k < size(); ++k) {
    const auto rows = heavier_than((owners.array() == k).cast<double>(), 0);
    if (rows.empty()) continue;
    const Matrix stretched = maps[k].from_target(points(rows, Eigen::indexing::all)).first;
    const Matrix own_widths = widths(k), terms = stretch_terms(stretched, k);
    for (Index i = 0; i < terms.rows(); ++i) {
      stretches[rows[i]] = choose(terms.row(i).transpose(), random);
      z.row(rows[i]) = stretched.row(i).cwiseQuotient(own_widths.row(stretches[rows[i]]));
    }
  }
  const Matrix noise = random.normal_matrix(z.rows(), dim());
  for (Index i = 0; i < z.rows(); ++i) {
    z.row(i) = std::sqrt(1 - steps[i] * steps[i]) * z.row(i) + steps[i] * noise.row(i);
    if (random.uniform() < jump_share) owners[i] = choose(log_shares, random);
  }
  return to_target(std::move(z), owners, stretches);
}

Matrix Proposal::to_target(Matrix z, const IndexVector& owners,
                           const IndexVector& stretches) const {
  for (Index k = 0; k < size(); ++k) {
    const auto rows = heavier_than((owners.array() == k).cast<double>(), 0);
    auto own = z(rows, Eigen::indexing::all);
    own = maps[k].to_target(own.cwiseProduct(widths(k)(stretches(rows), Eigen::indexing::all)));
  }
  return z;
}

Matrix Proposal::log_terms(const MatrixView& points) const {
  Matrix terms(points.rows(), size());
  for (Index k = 0; k < size(); ++k) {
    const auto [z, log_slopes] = maps[k].from_target(points);
    terms.col(k) = (log_row_sums(stretch_terms(z, k)) + log_slopes).array() + log_shares[k];
  }
  return terms.array().isNaN().select(-HUGE_VAL, terms);  // where a far point overflows
}

Matrix Proposal::shares_of_maps(const MatrixView& points) const {
  const Matrix terms = log_terms(points).cwiseMax(-1e100);
  return (terms.colwise() - log_row_sums(terms)).array().exp();
}

Vector Proposal::log_density(const MatrixView& points) const {
  return log_row_sums(log_terms(points));
}

}  // namespace radonflow
