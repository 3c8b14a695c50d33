// What many tests share.
#pragma once

#include <gtest/gtest.h>

#include <radonflow/radonflow.hpp>

namespace radonflow::tests {

template <class Body>
void on_each_instruction_set(const Body& body) {
  for (const std::string& name : instruction_sets()) {  // ends on the default
    SCOPED_TRACE(name);
    set_instruction_set(name);
    body();
  }
}

template <class Body>
auto on_threads(int threads, const Body& body) {
  const int previous = set_thread_limit(threads);
  auto result = body();
  set_thread_limit(previous);
  return result;
}

inline double largest_difference(const MatrixView& a, const MatrixView& b) {
  return (a - b).cwiseAbs().maxCoeff<Eigen::PropagateNaN>();
}

}  // namespace radonflow::tests
