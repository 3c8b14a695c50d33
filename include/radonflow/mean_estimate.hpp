// The mean of some values that were computed at a result's points, with its standard error.
#pragma once

#include <vector>

#include "radonflow/arrays.hpp"
#include "radonflow/estimate.hpp"

namespace radonflow {

/// How the points came about, which tells how much of a function's variance cancels in its mean.
enum class Balance {
  unknown,  ///< the error is that of independent draws
  rows,     ///< chosen as by the default `thin`
  points    ///< placed as by the default `quantize`
};

/// An estimate for each column of `values`, which has a row for each of the equally weighted
/// `points`. If those stand for draws that have an error of their own, `shared_variance` is one
/// over the draws' effective number.
std::vector<Estimate> estimate(const MatrixView& points, const MatrixView& values, Balance balance,
                               double shared_variance = 0);

}  // namespace radonflow
