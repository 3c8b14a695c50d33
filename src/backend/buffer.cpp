#include "backend/buffer.hpp"

#include <sys/mman.h>

#include <cstdint>

namespace radonflow {
namespace {

constexpr Index cache_line = 8, huge_page = 1 << 18;  // in doubles

double* next_multiple(Index size, double* start) {
  return start + -reinterpret_cast<std::uintptr_t>(start) / sizeof(double) % size;
}

void ask_for_huge_pages([[maybe_unused]] double* data, Index size) {
  if (size < 2 * huge_page) return;
#ifdef MADV_HUGEPAGE
  madvise(next_multiple(huge_page, data), (size / huge_page - 1) * huge_page * sizeof(double),
          MADV_HUGEPAGE);
#endif
}

}  // namespace

Matrix large_matrix(Index rows, Index cols) {
  Matrix matrix(rows, cols);
  ask_for_huge_pages(matrix.data(), matrix.size());
  return matrix;
}

double* backend::room_in(Vector& storage, Index size) {
  if (storage.size() < size + cache_line) {
    storage.resize(size + cache_line);
    ask_for_huge_pages(storage.data(), size);
  }
  return next_multiple(cache_line, storage.data());
}

}  // namespace radonflow
