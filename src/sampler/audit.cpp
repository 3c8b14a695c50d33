#include "sampler/audit.hpp"

#include <cmath>

#include "backend/products.hpp"
#include "backend/rows.hpp"
#include "backend/threads.hpp"
#include "balancing/balanced_rows.hpp"
#include "core/particles.hpp"
#include "core/statistics.hpp"

namespace radonflow {
namespace {

// Errors that no longer matter, as shares of those of independent draws. Within them the flow is
// left alone, since it also spreads the particles evenly in ways that no check shows.
const Errors negligible{0.012, 0.03, 0.06};
constexpr double negligible_in_products = 0.05;
constexpr double most_trust = 0.8;  // the particles' share of a blend
constexpr Index oblique_count = 16, most_audited = 32;

bool can_match_products(Index dim, Index n) { return dim > 1 && dim * dim <= n; }

/// As a share of those of independent draws. Each column that rows must match leaves them fewer
/// ways to match the others.
Errors errors_of_balanced_rows(Index columns) {
  return Errors(0.2, 0.6, 1) * std::min(0.4, 0.02 * std::sqrt(columns));
}

}  // namespace

JointView::JointView(const Harvest& harvest, Index most) {
  const Index rows = harvest.columns.rows();
  const Index dim = std::min(harvest.draws.points.cols(), harvest.columns.cols() - 1);
  const Vector weights = Vector::Constant(rows, 1.0 / rows);
  parameters_.resize(std::min(most, dim));
  backend::parallel_for(std::ssize(parameters_), [&](Index k) {
    Parameter& own = parameters_[k];
    const Index column = k * dim / std::ssize(parameters_);
    const Vector values = harvest.columns.col(column);
    own = {column, values.mean(), std::sqrt(variance(values)), {}};
    if (std::isnormal(own.sd))
      own.scores = balancing::NormalScores(balancing::levels_of(column, values, weights));
  });
  std::erase_if(parameters_, [](const Parameter& own) { return !std::isnormal(own.sd); });
}

Matrix JointView::scores(const MatrixView& columns) const {
  Matrix scores = large_matrix(columns.rows(), std::ssize(parameters_));
  backend::parallel_blocks(columns.rows(), 256, [&](Index first, Index size) {
    for (Index k = 0; const Parameter& own : parameters_)
      scores.col(k++).segment(first, size) =
          own.scores.of(columns.col(own.column).segment(first, size));
  });
  return scores;
}

balancing::JointLaw JointView::law(const MatrixView& columns, Index n, const Vector& size_weights,
                                   const Vector& product_weights) const {
  balancing::JointLaw law{scores(columns), Vector(columns.rows()), size_weights, {}};
  backend::parallel_for(columns.rows(), [&](Index i) {
    double square = 0;
    for (const Parameter& own : parameters_)
      square += std::pow((columns(i, own.column) - own.mean) / own.sd, 2);
    law.lengths[i] = std::sqrt(square);
  });
  if (can_match_products(law.scores.cols(), n))
    law.products = balancing::second_moments(law.scores, product_weights);
  return law;
}

Matrix JointView::features(const MatrixView& columns) const {
  const Matrix s = scores(columns);
  if (s.cols() == 0) return Matrix::Zero(s.rows(), 2);
  Matrix features(s.rows(), oblique_count + 3);
  features << backend::product(s, Random(0).normal_matrix(s.cols(), oblique_count)),
      s.cwiseAbs().rowwise().maxCoeff(), s.rowwise().norm(), columns.rightCols(1);
  return features;
}

Audit::Audit(const Harvest& harvest)
    : harvest_(harvest),
      view_(harvest, most_audited),
      joint_(view_.features(harvest.columns), harvest.weights),
      least_(harvest.columns.row(0)),
      greatest_(least_) {
  for (Index i = 1; i < harvest.columns.rows(); ++i) {
    least_ = least_.cwiseMin(harvest.columns.row(i));
    greatest_ = greatest_.cwiseMax(harvest.columns.row(i));
  }
}

bool Audit::is_lost(const Eigen::RowVectorXd& columns) const {
  const auto margins = (greatest_ - least_).array() / 4 + 1e-9 * (1 + greatest_.array().abs());
  return ((columns - greatest_).cwiseMax(least_ - columns).array() > margins).any();
}

Audit::Findings Audit::compare(const MatrixView& columns, double allowed) const {
  const Vector weights = Vector::Constant(columns.rows(), 1.0 / columns.rows());
  const auto jointly = joint_.compare(view_.features(columns), weights, weights[0]);
  return {
      harvest_.reference.compare(columns, weights, allowed), jointly.average,
      jointly.worst <= 1 && (jointly.average < 2 * joint_.own_errors() + 2.5 * weights[0]).all()};
}

// Under heavy tails an outermost particle is now and then due to spoil a variance, as an
// independent draw would. So only gross errors of the variances count.
bool Audit::is_acceptable(Matrix columns) const {
  for (auto row : columns.rowwise()) row = row.cwiseMax(least_).cwiseMin(greatest_);
  const double plain = 1.0 / columns.rows();
  const Findings found = compare(columns, plain);
  const Errors limits = 1.5 * harvest_.reference.own_errors() + Errors(1, HUGE_VAL, 1) * plain;
  return found.is_jointly_fair && found.marginal.worst <= 1 &&
         (found.marginal.average < limits).all();
}

// Even a perfect set differs from the draws by their own error.
std::optional<IndexVector> Audit::choose(const Matrix& columns, Matrix whitened,
                                         Random random) const {
  const Index n = columns.rows(), size = n + harvest_.columns.rows();
  const Errors rival = (errors_of_balanced_rows(columns.cols()) + negligible) / n;
  const Errors own = harvest_.reference.own_errors(), joint_own = joint_.own_errors();
  const Findings found = compare(columns, rival.maxCoeff());
  const bool has_good_products = !can_match_products(harvest_.draws.points.cols(), n) ||
                                 found.joint[1] < 1.5 * joint_own[1] + negligible_in_products / n;
  if (found.is_jointly_fair && has_good_products && found.marginal.worst <= 1 &&
      (found.marginal.average < 1.5 * own + rival).all())
    return IndexVector::LinSpaced(n, 0, n - 1);

  Matrix all = large_matrix(size, columns.cols());
  all << columns, harvest_.columns;
  if (whitened.size() > 0) append_rows(whitened, harvest_.draws.points);
  const auto blend = [&](double share) -> Vector {
    const double trust = std::min(share, most_trust);
    return (Vector(size) << Vector::Constant(n, trust / n), (1 - trust) * harvest_.draws.weights)
        .finished();
  };
  const auto share_of = [&](const Errors& own_errors, const Errors& errors) -> Errors {
    return (own_errors + 0.01 / n) / errors;
  };
  const IndexVector chosen = mended_rows(
      all, blend(share_of(own, found.marginal.average).minCoeff()), n, random,
      JointView(harvest_).law(all, n, blend(0), blend(share_of(joint_own, found.joint)[1])),
      whitened);
  if (2 * (chosen.array() >= n).count() > n + 1) return {};
  if (!is_acceptable(all(chosen, Eigen::indexing::all))) return {};
  return chosen;
}

}  // namespace radonflow
