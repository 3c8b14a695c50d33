// Vectorised functions of each entry of a short array, in place and on the calling thread.
#pragma once

#include <cstdint>

#include "radonflow/arrays.hpp"

namespace radonflow::backend {

void apply_exp(VectorSpan x);
void apply_expm1(VectorSpan x);

/// For entries from −1 on.
void apply_log1p(VectorSpan x);

/// Returns Σ log σ(m) for the logistic function σ, and replaces each m by the derivative σ(−m).
double sum_log_sigmoids(VectorSpan margins);

/// Fills `values` from the counters after `counter`, on all threads. Returns the last one used.
std::uint64_t fill_normal(std::uint64_t counter, double* values, Index count);

}  // namespace radonflow::backend
