#pragma once

#include <functional>

#include "radonflow/random.hpp"
#include "radonflow/solver.hpp"

namespace radonflow::compression {

using StartPart = std::function<std::unique_ptr<Solver>(const MatrixView& draws,
                                                        const Vector& weights, Index n, Seed)>;

/// Deals the draws into random parts, compresses each to its share of n, and joins the results. The
/// parts' errors are independent, so the whole gains as much over random draws as each part does,
/// and takes time linear in n. A small n makes one part.
std::unique_ptr<Solver> in_parts(const MatrixView& draws, const Vector& weights, Index n, Seed seed,
                                 std::string method, StartPart start_part);

}  // namespace radonflow::compression
