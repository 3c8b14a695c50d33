// The one tiled operation under every sum over pairs of points.
#pragma once

#include <span>
#include <vector>

#include "backend/packed.hpp"
#include "radonflow/kernel.hpp"

namespace radonflow::backend {

/// Asks for Σ_j f(x_i, y_j) w_j, and for the same sum with a row v_j or with x_i − y_j in it.
struct PairTerm {
  /// f: one of the kernel, the Stein kernel and their slopes.
  PairLoops::Tile PairLoops::Tiles::*factor;
  const PackedRows* values = nullptr;
  bool offsets = false;  ///< if so, `PairSum::scalars` means nothing
};

struct PairSum {
  Vector scalars;
  Matrix rows;
};

enum class PairScope {
  rows,
  /// For a set with itself: only Σ_i w_i scalars_i is right, and it takes less work.
  total,
  total_of_distinct
};

/// One sum for each term. Terms with offsets come last.
std::vector<PairSum> pair_sums(const Kernel& kernel, const PackedPoints& x, const PackedPoints& y,
                               const VectorView& weights, std::span<const PairTerm> terms,
                               PairScope scope = PairScope::rows);

Matrix pair_matrix(const Kernel& kernel, const PackedPoints& x, const PackedPoints& y);

/// Sums of f·(x_i − y_j) are matrix products about a centre, which lose the digits of a pair that
/// is closer than this share of its distance from the centre. Such pairs are added one by one.
constexpr double close_share = 1e-5;

}  // namespace radonflow::backend
