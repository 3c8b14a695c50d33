#include <cmath>

#include "backend/inner_loops.hpp"
#include "core/checks.hpp"
#include "radonflow/transport.hpp"

namespace radonflow {

double hellinger(const VectorView& a, const VectorView& b) {
  require(a.size() > 0, "a is empty");
  require(a.size() == b.size(), "a has ", a.size(), " weights, but b has ", b.size());
  const double square = backend::squared_root_gaps(a.data(), b.data(), a.size());
  if (!std::isnan(square)) return 2 * std::sqrt(square);
  const Vector first = normalised_weights("a", a, a.size());
  const Vector second = normalised_weights("b", b, b.size());
  return 2 * std::sqrt(backend::squared_root_gaps(first.data(), second.data(), a.size()));
}

double spherical_hellinger(const VectorView& a, const VectorView& b) {
  return 4 * std::asin(hellinger(a, b) / 4);
}

}  // namespace radonflow
