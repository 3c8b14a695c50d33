#include "entries.hpp"

namespace {

// Inputs: x, then y or scores, their weights and the bandwidth.
template <class Kernel, class Value>
auto measure(Value (*function)(const rf::MatrixView&, const rf::MatrixView&,
                               const rf::MeasureOptions&)) {
  return [=](const Inputs& in) -> Work {
    rf::MeasureOptions options{.x_weights = in.vector(2), .y_weights = in.vector(3)};
    if (in[4].size() > 0) options.kernel = Kernel(in.number(4));
    return [=, &in] { function(in[0], in[1], options); };
  };
}

const bool added = add_entries({
    {"mmd", measure<rf::GaussianKernel>(rf::mmd)},
});

}  // namespace
