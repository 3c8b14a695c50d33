#include "entries.hpp"

namespace {

// Inputs: x, then y or scores, their weights and the bandwidth.
template <class Kernel = rf::GaussianKernel, class Value>
auto measure(Value (*function)(const rf::MatrixView&, const rf::MatrixView&,
                               const rf::MeasureOptions&)) {
  return [=](const Inputs& in) -> Work {
    rf::MeasureOptions options{.x_weights = in.vector(2), .y_weights = in.vector(3)};
    if (in[4].size() > 0) options.kernel = Kernel(in.number(4));
    return [=, &in] { function(in[0], in[1], options); };
  };
}

template <class Kernel, class Value>
auto to_gaussian(Value (*function)(const rf::MatrixView&, const rf::Target&,
                                   const rf::MeasureOptions&)) {
  return [=](const Inputs& in) -> Work {
    const rf::targets::Gaussian target(rf::Vector::Zero(in[0].cols()), 1.0);
    return [=, &in] { function(in[0], target, {Kernel(std::sqrt(in[0].cols()))}); };
  };
}

const bool added = add_entries({
    {"mmd", measure(rf::mmd)},
    {"mmd_to_gaussian", to_gaussian<rf::GaussianKernel>(rf::mmd)},
    {"mmd_squared_unbiased", measure(rf::mmd_squared_unbiased)},
    {"mmd_squared_gradient", measure(rf::mmd_squared_gradient)},
    {"energy_distance", measure(rf::energy_distance)},
    {"energy_squared_unbiased", measure(rf::energy_squared_unbiased)},
    {"energy_squared_gradient", measure(rf::energy_squared_gradient)},
    {"ksd", measure<rf::IMQKernel>(rf::ksd)},
    {"ksd_squared_unbiased", measure<rf::IMQKernel>(rf::ksd_squared_unbiased)},
    {"ksd_squared_gradient", to_gaussian<rf::IMQKernel>(rf::ksd_squared_gradient)},
    {"median_distance", [](const Inputs& in) { return [&] { rf::median_distance(in[0]); }; }},
    {"compare", [](const Inputs& in) { return [&] { rf::compare(in[0], in[1]); }; }},
});

}  // namespace
