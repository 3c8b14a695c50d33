#pragma once

#include <cmath>
#include <numbers>
#include <utility>

#include "radonflow/arrays.hpp"

namespace radonflow {

/// The rule for ∫ f over [0, 1] that is exact up to degree 2·count − 1. Its nodes ascend.
struct GaussLegendre {
  explicit GaussLegendre(Index count) : nodes(count), weights(count) {
    for (Index k = 0; k < count; ++k) {
      double root = -std::cos(std::numbers::pi * (k + 0.75) / (count + 0.5));
      double slope = 0;
      for (int step = 0; step < 6; ++step) {  // Newton's method on the Legendre polynomial
        double value = root, previous = 1;
        for (Index n = 2; n <= count; ++n) {
          previous = std::exchange(value, ((2 * n - 1) * root * value - (n - 1) * previous) / n);
        }
        slope = count * (root * value - previous) / (root * root - 1);
        root -= value / slope;
      }
      nodes[k] = (1 + root) / 2;
      weights[k] = 1 / ((1 - root * root) * slope * slope);
    }
  }

  Vector nodes, weights;
};

}  // namespace radonflow
