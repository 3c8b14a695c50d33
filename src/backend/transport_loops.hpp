#pragma once

#include <cstddef>
#include <cstdint>

namespace radonflow::backend {

struct TransportLoops {
  /// Columns whose numbers are equal modulo this form a class.
  static constexpr std::ptrdiff_t classes = 8;
  /// Doubles hold whole numbers exactly up to 8 times this, which leaves room for potentials.
  static constexpr double largest_cost = 0x1p50;

  /// The smallest reduced costs found so far, and where.
  struct Minima {
    double* values;
    std::int64_t* places;
  };

  /// Σ masses_i |scale · gaps_i|^p, where null masses are ones.
  double (*power_sum)(const double* gaps, const double* masses, std::ptrdiff_t count, double scale,
                      double p);

  /// Σ weights_i |a_i − factor · b_i|² over consecutive rows of `dim`, where null weights are ones.
  double (*squared_gaps)(const double* a, const double* b, double factor, const double* weights,
                         std::ptrdiff_t rows, std::ptrdiff_t dim);

  /// Σ (√(a_i / Σa) − √(b_i / Σb))², or NaN if an entry is negative or a sum is out of range.
  double (*squared_root_gaps)(const double* a, const double* b, std::ptrdiff_t count);

  /// Replaces each squared distance r² by min(scale · r², 1)^(p/2) · largest_cost, rounded down.
  void (*make_costs)(double* squares, std::ptrdiff_t count, double scale, double p);

  /// Scans the reduced costs, costs_j − u − v_j, of one row from column `start` round to it again.
  /// Sets the minimum of each class, and lowers the minimum of each column. `count` and `start`
  /// are multiples of `classes`.
  void (*price)(const double* costs, std::ptrdiff_t count, std::ptrdiff_t start, std::ptrdiff_t row,
                double u, const double* v, Minima of_classes, Minima of_columns);
};

}  // namespace radonflow::backend
