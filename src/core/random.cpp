#include "radonflow/random.hpp"

#include <cmath>
#include <utility>

namespace radonflow {

double Random::normal() {
  double value = 0;
  fill_normal(&value, 1);
  return value;
}

// Marsaglia's polar method, which gives two values for each point of the unit disc.
void Random::fill_normal(double* values, Index count) {
  for (Index i = 0; i < count;) {
    const double u = 2 * uniform() - 1;
    const double v = 2 * uniform() - 1;
    const double radius2 = u * u + v * v;
    if (radius2 >= 1) continue;
    const double scale = std::sqrt(-2 * std::log(radius2) / radius2);
    values[i++] = scale * u;
    if (i < count) values[i++] = scale * v;
  }
}

Matrix Random::normal_matrix(Index rows, Index cols) {
  Matrix values(rows, cols);
  fill_normal(values.data(), values.size());
  return values;
}

IndexVector Random::permutation(Index count) {
  IndexVector order(count);
  for (Index i = 0; i < count; ++i) {
    order[i] = i;
    std::swap(order[i], order[below(i + 1)]);
  }
  return order;
}

}  // namespace radonflow
