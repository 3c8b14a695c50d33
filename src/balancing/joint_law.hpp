// What marginals do not show of some rows: the products of pairs of their normal scores, and their
// sizes. A large row adds more to every mismatch, so exchanges favour small ones unless the sizes
// are matched too. That pull is of a fixed strength, against errors that grow as √n.
#pragma once

#include "balancing/exchange.hpp"

namespace radonflow::balancing {

struct JointLaw {
  Matrix scores;    ///< the rows' normal scores
  Vector lengths;   ///< of the rows themselves, once each column is scaled
  Vector weights;   ///< give the law of the sizes
  Matrix products;  ///< the second moments for the scores, or none if they are too many to match

  void add_terms(const IndexVector& line, Index n, Mismatches& terms) const;
};

/// Σ_i weights_i x_i x_iᵀ
Matrix second_moments(const MatrixView& points, const VectorView& weights);

}  // namespace radonflow::balancing
