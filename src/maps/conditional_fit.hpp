// Fits one coordinate of a triangular map, x = m + exp(l) y.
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

#include "maps/conditional.hpp"
#include "maps/graph.hpp"

namespace radonflow {

struct ConditionalLimits {
  double least_gain;  ///< in the mean squared residual, for which a fit grows
  Index most_coefficients;
};

/// `points` has a row for each coordinate, divided by its entry of `spreads`. `scores` are the
/// child's. An `earlier` fit in the same coordinates, if there is one, is kept if it is still good
/// and `may_rest`, or if a new one is no better.
Conditional fit_conditional(const MatrixView& points, const Vector& spreads,
                            const VectorView& scores, const Family& family,
                            ConditionalLimits limits, const Conditional* earlier, bool may_rest);

}  // namespace radonflow
