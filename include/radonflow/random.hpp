// Counter-based random numbers (SplitMix64; Steele, Lea and Flood, 2014). A stream depends only on
// the seed and on the keys that led to it, so neither threads nor a restart can change it.
#pragma once

#include <cstdint>

#include "radonflow/arrays.hpp"

namespace radonflow {

using Seed = std::uint64_t;

class Random {
 public:
  explicit Random(Seed seed) : counter_(mix(seed + increment)) {}

  /// An independent stream for a step, a particle or a purpose. Leaves this one as it is.
  [[nodiscard]] Random stream(std::uint64_t key) const {
    return Random(counter_ ^ mix(key * increment + 1));
  }

  std::uint64_t bits() { return mix(counter_ += increment); }

  /// Uniform on the open interval (0, 1).
  double uniform() { return (static_cast<double>(bits() >> 12) + 0.5) * 0x1p-52; }

  /// Uniform on 0, ..., count − 1.
  Index below(Index count) { return static_cast<Index>(uniform() * static_cast<double>(count)); }

  double normal();
  void fill_normal(double* values, Index count);
  Matrix normal_matrix(Index rows, Index cols);
  IndexVector permutation(Index count);

 private:
  static constexpr std::uint64_t increment = 0x9e3779b97f4a7c15;

  static constexpr std::uint64_t mix(std::uint64_t z) {
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  std::uint64_t counter_;
};

}  // namespace radonflow
