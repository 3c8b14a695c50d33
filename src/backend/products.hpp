// Matrix products on the best instruction set and all threads. Outside the back end, Eigen's own
// `a * b` has neither.
#pragma once

#include "backend/buffer.hpp"
#include "backend/product_loops.hpp"
#include "radonflow/arrays.hpp"

namespace radonflow::backend {

/// A matrix or a block of one, as a factor of a product.
struct Operand {
  template <class RowMajor>
  Operand(const RowMajor& matrix)
      : factor{matrix.data(), matrix.outerStride(), false},
        rows(matrix.rows()),
        cols(matrix.cols()) {
    static_assert(RowMajor::IsRowMajor);
  }

  Factor factor;
  Index rows, cols;
};

inline Operand transposed(Operand operand) {
  operand.factor.transposed = !operand.factor.transposed;
  std::swap(operand.rows, operand.cols);
  return operand;
}

/// result = scale · a · b, with no allocation once it is warm.
void multiply(double scale, const Operand& a, const Operand& b, MatrixSpan result);

/// result += scale · a · b
void add_product(double scale, const Operand& a, const Operand& b, MatrixSpan result);

inline void multiply(const Operand& a, const Operand& b, const MatrixSpan& result) {
  multiply(1, a, b, result);
}

inline Matrix product(const Operand& a, const Operand& b) {
  Matrix result = large_matrix(a.rows, b.cols);
  multiply(a, b, result);
  return result;
}

}  // namespace radonflow::backend
