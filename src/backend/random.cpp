#include "radonflow/random.hpp"

#include <utility>

#include "backend/elementwise.hpp"

namespace radonflow {

double Random::normal() {
  double value = 0;
  fill_normal(&value, 1);
  return value;
}

void Random::fill_normal(double* values, Index count) {
  counter_ = backend::fill_normal(counter_, values, count);
}

Matrix Random::normal_matrix(Index rows, Index cols) {
  Matrix values = large_matrix(rows, cols);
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
