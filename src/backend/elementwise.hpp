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

/// φ(p)·a + φ′(p) for each position p and slope a, where φ′ rises from 0 to 1 over `width` from
/// `start` on. So φ is flat, then quadratic, then linear.
void ramp_variates(const double* positions, const double* slopes, Index count, double start,
                   double width, double* variates);

/// Fills `values` from the counters after `counter`, on all threads. Returns the last one used.
std::uint64_t fill_normal(std::uint64_t counter, double* values, Index count);

}  // namespace radonflow::backend
