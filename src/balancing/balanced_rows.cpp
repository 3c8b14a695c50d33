#include "balancing/balanced_rows.hpp"

#include <algorithm>
#include <cmath>

#include "backend/products.hpp"
#include "balancing/lottery.hpp"
#include "balancing/marginals.hpp"
#include "balancing/products.hpp"
#include "core/checks.hpp"

namespace radonflow {

using namespace balancing;

namespace {

constexpr double evenness_weight = 0.3;  // beside the 1 of the columns

IndexVector outermost_of(const JointLaw& joint, Index n) {
  if (joint.scores.size() == 0) return {};
  const Vector shares = joint.weights.cwiseMax(0.0);
  return outermost_rows(joint.scores.cwiseAbs().rowwise().maxCoeff(), n / shares.sum() * shares, n);
}

Index most_spare(Index n) { return std::max<Index>(16384, 8 * n); }

IndexVector line_of(const std::vector<Index>& first, const IndexVector& others) {
  IndexVector line(first.size() + others.size());
  line << Eigen::Map<const IndexVector>(first.data(), std::ssize(first)), others;
  return line;
}

Mismatches mismatches(const MatrixView& columns, const VectorView& weights, const JointLaw& joint,
                      const IndexVector& line, Index n, Random random) {
  Mismatches terms;
  // The other rows can make up for a fixed one's square only as far as their own error goes.
  const double farthest =
      joint.scores.size() > 0 ? std::max(3.5, std::pow(2.0 * n, 0.25)) : HUGE_VAL;
  const std::vector<bool> none;
  auto marginals =
      std::make_unique<MarginalMismatch>(columns, weights, line, n, 1.0, none, farthest);
  if (columns.cols() > 1) {
    const Matrix directions = marginals->inverse_scales().asDiagonal() *
                              random.stream(1).normal_matrix(columns.cols(), 6);
    terms.push_back(std::make_unique<MarginalMismatch>(backend::product(columns, directions),
                                                       weights, line, n, 1.0 / columns.cols(), none,
                                                       farthest));
  }
  terms.push_back(std::move(marginals));
  joint.add_terms(line, n, terms);
  return terms;
}

/// Among many columns no row is much better than the next, so fewer are looked at.
Exchanges::Effort effort_for(Index columns, Index attempts, double tolerance, double price) {
  const Index haste = columns > 100 ? 4 : 1;
  return {attempts, 64 / haste, 384 / haste, tolerance, price};
}

IndexVector outcome_of(Exchanges exchanges) {
  while (exchanges.advance()) {
  }
  IndexVector chosen = exchanges.chosen();
  std::sort(chosen.begin(), chosen.end());
  return chosen;
}

}  // namespace

IndexVector balanced_rows(const MatrixView& columns, const VectorView& weights, Index n,
                          Random random, const JointLaw& joint) {
  const Vector shares = weights.size() > 0 ? Vector(weights / weights.sum())
                                           : normalised_weights("weights", weights, columns.rows());
  const Index available = (shares.array() > 0).count();
  require(n >= 1 && n <= available, "n must be from 1 to ", available, ", not ", n);
  Vector priorities = shares.cwiseMax(0.0);
  IndexVector outer = outermost_of(joint, n);
  if (available - outer.size() < 2 * n) outer.resize(0);
  const IndexVector won = lottery(joint.scores(outer, Eigen::indexing::all),
                                  n / priorities.sum() * priorities(outer), random.stream(3));
  std::vector<Index> fixed;
  for (Index i = 0; i < outer.size(); ++i) {
    if (won[i] > 0) fixed.push_back(outer[i]);
  }
  priorities(outer).setZero();
  const IndexVector line = line_of(
      fixed, random_line(priorities, n - std::ssize(fixed), most_spare(n), random.stream(0)));
  const Index attempts = 256 + 3 * std::min(n, line.size() - n) / 2;
  return outcome_of({line, n, mismatches(columns, shares, joint, line, n, random),
                     effort_for(columns.cols(), attempts, 0.7, 0), random.stream(2),
                     std::ssize(fixed)});
}

IndexVector mended_rows(const MatrixView& columns, const VectorView& weights, Index n,
                        Random random, const JointLaw& joint, const MatrixView& even) {
  Vector priorities = joint.weights.cwiseMax(0.0);
  priorities.head(n).setOnes();
  priorities(outermost_of(joint, n)).setZero();
  const IndexVector shuffled = random.stream(3).permutation(n);
  std::vector<Index> first(shuffled.begin(), shuffled.end());
  const auto free = std::stable_partition(first.begin(), first.end(),
                                          [&](Index row) { return priorities[row] == 0; });
  priorities.head(n).setZero();
  const IndexVector line =
      line_of(first, random_line(priorities, 0, most_spare(n), random.stream(0)));

  Mismatches terms = mismatches(columns, weights, joint, line, n, random);
  if (even.size() > 0) {
    Vector own = Vector::Zero(even.rows());
    own.head(n).setConstant(1.0 / n);
    terms.push_back(std::make_unique<MarginalMismatch>(even, own, line, n, evenness_weight));
    if (joint.products.size() > 0) {
      terms.push_back(std::make_unique<ProductMismatch>(
          even(line, Eigen::indexing::all), second_moments(even.topRows(n), own.head(n)), n,
          evenness_weight));
    }
  }
  return outcome_of({line, n, std::move(terms), effort_for(columns.cols(), 16 + n / 3, 0, 0.1),
                     random.stream(2), free - first.begin()});
}

}  // namespace radonflow
