// Counter-based random numbers. A stream depends only on the seed and on the keys that led to it,
// so neither threads nor a restart can change it.
#pragma once

#include <cstdint>

#include "radonflow/arrays.hpp"
#include "radonflow/split_mix.hpp"

namespace radonflow {

using Seed = std::uint64_t;

class Random {
 public:
  explicit Random(Seed seed) : counter_(split_mix::mix(seed + split_mix::increment)) {}

  /// An independent stream for a step, a particle or a purpose. Leaves this one as it is.
  [[nodiscard]] Random stream(std::uint64_t key) const {
    return Random(counter_ ^ split_mix::mix(key * split_mix::increment + 1));
  }

  std::uint64_t bits() { return split_mix::mix(counter_ += split_mix::increment); }

  /// Uniform on the open interval (0, 1).
  double uniform() { return (static_cast<double>(bits() >> 12) + 0.5) * 0x1p-52; }

  /// Uniform on 0, ..., count − 1.
  Index below(Index count) { return static_cast<Index>(uniform() * static_cast<double>(count)); }

  double normal();
  void fill_normal(double* values, Index count);
  Matrix normal_matrix(Index rows, Index cols);
  IndexVector permutation(Index count);

 private:
  std::uint64_t counter_;
};

}  // namespace radonflow
