// The C++ side of the benchmarks. An entry takes the inputs that Python's side sends, and returns
// the call to time.
#pragma once

#include <functional>
#include <map>
#include <radonflow/radonflow.hpp>
#include <string>
#include <vector>

namespace rf = radonflow;

/// A 1-D array is one column, a number is 1 × 1, and None has no rows. They outlive the call.
struct Inputs : std::vector<rf::Matrix> {
  [[nodiscard]] rf::Vector vector(size_t i) const { return at(i).reshaped(); }
  [[nodiscard]] double number(size_t i) const { return at(i)(0, 0); }
  [[nodiscard]] rf::Index count(size_t i) const { return static_cast<rf::Index>(number(i)); }
};

using Work = std::function<void()>;
using Entries = std::map<std::string, std::function<Work(const Inputs&)>>;

/// Call it to initialise a constant at namespace scope.
bool add_entries(Entries entries);
