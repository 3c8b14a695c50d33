#pragma once

#include <functional>

#include "quantize/request.hpp"
#include "radonflow/solver.hpp"

namespace radonflow::compression {

/// Its solver gives the request's fixed rows first. The request has a free row.
using StartPart = std::function<std::unique_ptr<Solver>(const MatrixView& draws, const Request&)>;

enum class Output { rows, points };

/// Deals the draws into random parts, compresses each to its share of n, and joins the results. The
/// parts' errors are independent, so the whole gains as much over random draws as each part does,
/// and takes time linear in n. A small n makes one part. Rows ascend, after the kept ones.
std::unique_ptr<Solver> in_parts(const MatrixView& draws, const Request& request,
                                 std::string method, Output output, StartPart start_part);

/// Puts the state's rows in ascending order, from `first` on.
void sort_by_index(Index first, State& state);

}  // namespace radonflow::compression
