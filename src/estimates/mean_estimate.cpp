// Balanced points integrate polynomials of low degree far better than independent draws do, and the
// rest of a function a little better. So the values are regressed on one class of polynomials after
// another, as in Deville and Tillé's variance of a balanced sample. What a class explains, judged
// by leaving one point out, counts divided by the gain of that class.
#include "radonflow/mean_estimate.hpp"

#include <algorithm>
#include <cmath>

#include "backend/threads.hpp"
#include "core/checks.hpp"

namespace radonflow {
namespace {

constexpr Index most_terms = 400;  // the cost is n times their square

/// Products of standardised columns, each given by the columns' numbers.
struct TermClass {
  std::vector<std::vector<Index>> terms;
  double gain;  ///< independent draws' variance over that of the points, on the cautious side
};

double rest_gain(Balance balance) {
  return balance == Balance::unknown ? 1 : balance == Balance::rows ? 1.5 : 2;
}

/// Classes in the order of their gains, as far as n points can fit them.
std::vector<TermClass> classes_for(Index n, Index dim, Balance balance) {
  const Index room = std::min(2 * n / 3, most_terms);
  if (balance == Balance::unknown || dim > room) return {};
  const double freedom = static_cast<double>(n) / static_cast<double>(dim);
  const double for_free_points = balance == Balance::points ? 6 : 1;
  TermClass lines{{}, for_free_points * std::max(10.0, 4 * freedom)};
  TermClass squares{{}, for_free_points * std::max(2.0, freedom)};
  TermClass pairs{{}, for_free_points * std::max(1.0, freedom)};
  TermClass cubes{{}, std::clamp(freedom / 4, rest_gain(balance), 8.0)}, triples{{}, cubes.gain};
  for (Index j = 0; j < dim; ++j) {
    lines.terms.push_back({j});
    squares.terms.push_back({j, j});
    cubes.terms.push_back({j, j, j});
    for (Index i = 0; i < j && std::ssize(pairs.terms) <= room; ++i) pairs.terms.push_back({i, j});
    for (Index i = 0; i < j && std::ssize(triples.terms) <= room; ++i) {
      for (Index k = i; k <= j; ++k) triples.terms.push_back({i, k, j});
    }
  }
  std::vector<TermClass> classes;
  for (Index used = 0; const TermClass* each : {&lines, &squares, &pairs, &cubes, &triples}) {
    if (used + std::ssize(each->terms) > room) continue;
    used += std::ssize(each->terms);
    classes.push_back(*each);
  }
  return classes;
}

/// Least squares that takes one term at a time, by Gram and Schmidt.
class Regression {
 public:
  /// `offsets` have columns of mean zero.
  explicit Regression(const Eigen::MatrixXd& offsets)
      : residuals_(offsets),
        basis_(offsets.rows(), std::min(offsets.rows(), most_terms) + 1),
        leverages_(Vector::Constant(offsets.rows(), 1 / static_cast<double>(offsets.rows()))) {
    basis_.col(0) = leverages_.cwiseSqrt();
  }

  void add(Vector term) {
    backend::check_interrupt();
    const double length = term.norm();
    term -= basis_.leftCols(count_) * (basis_.leftCols(count_).transpose() * term);
    if (!(term.norm() > 1e-6 * length)) return;
    basis_.col(count_++) = term = term.normalized();
    residuals_ -= term * (term.transpose() * residuals_);
    leverages_ += term.cwiseAbs2();
  }

  /// For each column, the mean squared error of predicting each point from the others.
  [[nodiscard]] Eigen::ArrayXd left_out_errors() const {
    const Eigen::ArrayXd inflation = (1 - leverages_.array()).max(0.02).inverse();
    return (residuals_.array().colwise() * inflation).square().colwise().mean();
  }

 private:
  Eigen::MatrixXd residuals_, basis_;
  Vector leverages_;
  Index count_ = 1;
};

/// Takes each column to mean zero and variance one, or a constant one to zero. Returns the sds.
Eigen::ArrayXd standardise(Eigen::MatrixXd& columns) {
  columns.rowwise() -= columns.row(0).eval();
  columns.rowwise() -= columns.colwise().mean().eval();
  Eigen::ArrayXd sds = columns.colwise().stableNorm() / std::sqrt(columns.rows());
  columns *= (sds > 0).select(sds.inverse(), 0).matrix().asDiagonal();
  return sds;
}

}  // namespace

std::vector<Estimate> estimate(const MatrixView& points, const MatrixView& values, Balance balance,
                               double shared_variance) {
  const Index n = points.rows();
  require(values.rows() == n, "values must have one row for each of the ", n, " points, not ",
          values.rows());
  require_points("values", values);
  require(shared_variance >= 0, "shared_variance must not be negative");
  Eigen::MatrixXd z = points, offsets = values;
  standardise(z);
  const Eigen::ArrayXd sds = standardise(offsets);

  // All of these are shares of each column's variance.
  Regression regression(offsets);
  const Eigen::ArrayXd whole = Eigen::ArrayXd::Constant(sds.size(), n / (n - 1.0));
  Eigen::ArrayXd rest = whole, explained = 0 * whole;
  for (const auto& [terms, gain] : classes_for(n, z.cols(), balance)) {
    for (const auto& term : terms) regression.add(z(Eigen::indexing::all, term).rowwise().prod());
    const Eigen::ArrayXd left = regression.left_out_errors().min(rest);
    explained += (rest - left) / gain;
    rest = left;
  }
  // The outermost point is left to chance, which matters where it nears half of the variance.
  const Eigen::ArrayXd outermost = offsets.cwiseAbs2().colwise().maxCoeff() / n;
  const Eigen::ArrayXd share =
      (explained + rest / rest_gain(balance) + (outermost / 0.45).pow(4)).min(whole);

  std::vector<Estimate> estimates;
  for (Index k = 0; k < values.cols(); ++k) {
    const double error = n > 1 ? sds[k] * std::sqrt(share[k] / n + shared_variance) : NAN;
    estimates.push_back({values.col(k).mean(), error});
  }
  return estimates;
}

}  // namespace radonflow
