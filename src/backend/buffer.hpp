// Memory for vector loops. None of it is initialised.
#pragma once

#include <utility>

#include "radonflow/arrays.hpp"

namespace radonflow::backend {

/// Room for `size` doubles from the start of a cache line. `storage` grows if it must.
double* room_in(Vector& storage, Index size);

/// Space to use again and again, usually as a `thread_local`. Each call overwrites the last.
class Scratch {
 public:
  Eigen::Map<Vector> vector(Index size) { return {room_in(storage_, size), size}; }
  Eigen::Map<Matrix> matrix(Index rows, Index cols) {
    return {room_in(storage_, rows * cols), rows, cols};
  }

 private:
  Vector storage_;
};

/// A matrix in such space of its own.
class Buffer : public Eigen::Map<Matrix> {
 public:
  Buffer(Index rows, Index cols) : Buffer(Vector(), rows, cols) {}
  Buffer(Buffer&&) = default;

 private:
  Buffer(Vector storage, Index rows, Index cols)
      : Map(room_in(storage, rows * cols), rows, cols), storage_(std::move(storage)) {}

  Vector storage_;
};

}  // namespace radonflow::backend
