// What a pool of chains says about each column's mean, variance and distribution function, and how
// far that can be trusted. Errors are squared, in units where one independent draw has error 1.
#pragma once

#include "radonflow/archive.hpp"
#include "radonflow/arrays.hpp"
#include "radonflow/estimate.hpp"

namespace radonflow {

/// For means, variances and distribution functions, averaged over the columns.
using Errors = Eigen::Array3d;

/// Row i of a pool belongs to group i mod `group_count`, and no chain is in two groups.
constexpr Index group_count = 16;

class Reference {
 public:
  Reference() = default;

  /// Each column of `weights` gives an independent estimate, and with no weights each group does.
  /// Constant and non-finite columns are left out. The last column is the log density. It stands
  /// for the joint shape, so it counts in no average, and need only be matched as well as
  /// independent draws would match it.
  Reference(const MatrixView& columns, const MatrixView& weights);

  /// The pool's own error, from the differences between those estimates.
  [[nodiscard]] Errors own_errors() const { return averaged(own_errors_); }
  [[nodiscard]] double worst_own_error() const;  ///< of any one distribution function

  [[nodiscard]] std::pair<Estimate, Estimate> mean_and_sd(Index column) const;

  struct Disagreement {
    Errors average;
    /// The largest of error / (the pool's own + `allowed`), over its usual size for that many.
    double worst;
  };
  [[nodiscard]] Disagreement compare(const MatrixView& columns, const VectorView& weights,
                                     double allowed) const;

  void persist(Archive& archive);

 private:
  struct Group;

  [[nodiscard]] Matrix group_sums(const MatrixView& columns, const Group& group, Index left,
                                  Index width) const;
  /// For each estimate, a row of the weighted sums of every feature.
  [[nodiscard]] Matrix sums(const MatrixView& columns, const MatrixView& weights) const;
  [[nodiscard]] Errors averaged(const Matrix& errors) const;

  Vector centres_, inverse_scales_;
  Matrix thresholds_;
  // A row for each kind of feature. A precision of 0 leaves a feature out.
  Matrix expected_, precisions_, own_errors_;
  Matrix moment_errors_;  // the standard errors of z and z², even if they are left out
};

}  // namespace radonflow
