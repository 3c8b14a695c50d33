#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <memory>

#include "radonflow/arrays.hpp"

namespace radonflow::backend {

/// An uninitialised matrix for vector loops. It starts on a cache line, and a large one asks for
/// huge pages, which makes first touching it much faster.
class Buffer : public Eigen::Map<Matrix> {
 public:
  Buffer(Index rows, Index cols) : Buffer(Storage(new double[rows * cols + line]), rows, cols) {}

 private:
  using Storage = std::unique_ptr<double[]>;
  static constexpr Index line = 8, huge_page = 1 << 18;  // in doubles

  static double* next_multiple(Index size, double* place) {
    return place + -reinterpret_cast<std::uintptr_t>(place) / sizeof(double) % size;
  }

  Buffer(Storage storage, Index rows, Index cols)
      : Map(next_multiple(line, storage.get()), rows, cols), storage_(std::move(storage)) {
#ifdef MADV_HUGEPAGE
    if (size() < 2 * huge_page) return;
    madvise(next_multiple(huge_page, data()), (size() / huge_page - 1) * huge_page * sizeof(double),
            MADV_HUGEPAGE);
#endif
  }

  Storage storage_;
};

}  // namespace radonflow::backend
