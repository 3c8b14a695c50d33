// SplitMix64 (Steele, Lea and Flood, 2014): random bits are a mix of a counter.
#pragma once

#include <cstdint>

namespace radonflow::split_mix {

constexpr std::uint64_t increment = 0x9e3779b97f4a7c15;

/// Of one unsigned 64-bit number, or of a vector of them.
template <class Bits>
constexpr Bits mix(Bits z) {
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  return z ^ (z >> 31);
}

}  // namespace radonflow::split_mix
