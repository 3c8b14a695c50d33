// One coordinate of a triangular map: x = m + exp(l) y, where m and l depend on its parents.
//
// A Gaussian conditional has the score a = −y exp(−l), so the fit minimises the mean of
// (exp(l) a + y)², which has no noise where the conditional is Gaussian. It starts with m linear
// and l constant, and grows only while the residuals pay for it:
//
//   drivers  Parents on which l depends linearly, or m quadratically.
//   gates    A group's precision is the prior's plus the data's, each an exponential of the log
//            scales. So l is linear plus a softplus of their log ratio r, and m moves from one
//            linear form to another as σ(r) does. Non-centred, it has the factors exp(l) and
//            √(σ(r) σ(−r)). These are the exact conditionals, with the right asymptotes.
#pragma once

#include <vector>

#include "backend/inner_loops.hpp"
#include "radonflow/arrays.hpp"

namespace radonflow {

struct Conditional {
  Index coordinate = 0;
  std::vector<backend::Form> forms;
  std::vector<Index> inputs;
  Vector coefficients;

  [[nodiscard]] backend::ConditionalView view() const {
    return {coordinate, forms.data(), std::ssize(forms), inputs.data(), coefficients.data()};
  }
  [[nodiscard]] bool is_linear() const { return forms.size() == 2 && forms[0].count == 1; }

  /// Adds a form of these inputs, with zero coefficients.
  void add_form(backend::Role role, Index argument, const std::vector<Index>& of);

  /// Adds a term to the first form of this role, and returns its coefficient.
  double& add_input(backend::Role role, Index input);

  [[nodiscard]] const backend::Form& form(backend::Role role, Index argument = 0) const;
};

struct ConditionalLimits {
  double least_gain;  ///< in the mean squared residual, for which a fit grows
  Index most_coefficients;
};

/// `points` has a row for each coordinate, of about unit spread. `scores` are this coordinate's.
Conditional fit_conditional(const MatrixView& points, const VectorView& scores, Index coordinate,
                            const std::vector<Index>& parents, ConditionalLimits limits);

}  // namespace radonflow
