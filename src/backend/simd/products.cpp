#include <Eigen/Core>

#include "backend/dispatch.hpp"
#include "backend/product_loops.hpp"
#include "backend/simd/lanes.hpp"

namespace radonflow::backend {
namespace {

template <int order>
using Map = Eigen::Map<const Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, order>, 0,
                       Eigen::OuterStride<>>;

template <class Use>
void with_matrix(Factor factor, Index rows, Index cols, const Use& use) {
  const Eigen::OuterStride<> stride(factor.stride);
  if (factor.transposed) {
    use(Map<Eigen::ColMajor>(factor.data, rows, cols, stride));
  } else {
    use(Map<Eigen::RowMajor>(factor.data, rows, cols, stride));
  }
}

void multiply_add(Factor a, Factor b, Index rows, Index cols, Index depth, double* c,
                  Index c_stride) {
  using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  Eigen::Map<RowMajor, 0, Eigen::OuterStride<>> result(c, rows, cols, {c_stride});
  with_matrix(a, rows, depth, [&](const auto& left) {
    with_matrix(b, depth, cols, [&](const auto& right) { result.noalias() += left * right; });
  });
}

}  // namespace

RADONFLOW_PROVIDE(ProductLoops, multiply_add)

}  // namespace radonflow::backend
