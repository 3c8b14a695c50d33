#include "entries.hpp"

namespace {

using rf::MatrixView;

// Inputs: x, y, their weights, p and the directions.
template <class Value>
auto sliced(Value (*function)(const MatrixView&, const MatrixView&, const rf::SlicedOptions&)) {
  return [=](const Inputs& in) -> Work {
    const rf::SlicedOptions options{.p = in.number(4),
                                    .directions = in[5],
                                    .x_weights = in.vector(2),
                                    .y_weights = in.vector(3)};
    return [=, &in] { function(in[0], in[1], options); };
  };
}

template <class Value>
auto exact(Value (*function)(const MatrixView&, const MatrixView&, const rf::TransportOptions&)) {
  return [=](const Inputs& in) -> Work {
    const rf::TransportOptions options{.x_weights = in.vector(2), .y_weights = in.vector(3)};
    return [=, &in] { function(in[0], in[1], options); };
  };
}

auto between_weights(decltype(rf::hellinger)* function) {
  return [=](const Inputs& in) -> Work {
    return [=, a = in.vector(0), b = in.vector(1)] { function(a, b); };
  };
}

const bool added = add_entries({
    {"sliced_wasserstein", sliced(rf::sliced_wasserstein)},
    {"sliced_wasserstein_estimate", sliced(rf::sliced_wasserstein_estimate)},
    {"sliced_wasserstein_to_normal",
     [](const Inputs& in) -> Work {
       const rf::targets::Gaussian target(rf::Vector::Zero(in[0].cols()), 1.0);
       return [=, &in] { rf::sliced_wasserstein(in[0], target, {.directions = in[1]}); };
     }},
    {"wasserstein", exact(rf::wasserstein)},
    {"optimal_transport", exact(rf::optimal_transport)},
    {"hellinger", between_weights(rf::hellinger)},
    {"spherical_hellinger", between_weights(rf::spherical_hellinger)},
    {"l2_star_discrepancy",
     [](const Inputs& in) -> Work { return [&] { rf::l2_star_discrepancy(in[0]); }; }},
    {"star_discrepancy",
     [](const Inputs& in) -> Work { return [&] { rf::star_discrepancy(in[0]); }; }},
    {"star_discrepancy_bounds",
     [](const Inputs& in) -> Work { return [&] { rf::star_discrepancy_bounds(in[0]); }; }},
});

}  // namespace
