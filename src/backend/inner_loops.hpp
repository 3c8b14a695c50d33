// The inner loops that other folders call as plain functions. Each runs on the calling thread, on
// the best instruction set, and is described where its struct declares it.
#pragma once

#include "backend/dispatch.hpp"
#include "backend/kernel_row_loops.hpp"
#include "backend/leap_loops.hpp"
#include "backend/line_loops.hpp"
#include "backend/map_loops.hpp"
#include "backend/marginal_loops.hpp"
#include "backend/product_kernel.hpp"
#include "backend/squared_dots.hpp"
#include "backend/transport_loops.hpp"

namespace radonflow::backend {

template <auto loop>
struct InnerLoop;

template <class Loops, class Value, class... Arguments, Value (*Loops::*loop)(Arguments...)>
struct InnerLoop<loop> {
  Value operator()(Arguments... arguments) const {
    return (vectorised<Loops>().*loop)(arguments...);
  }
};

inline constexpr InnerLoop<&LeapLoops::kick_and_turn> kick_and_turn;
inline constexpr InnerLoop<&LeapLoops::kick> kick;
inline constexpr InnerLoop<&MapLoops::conditional_to_target> conditional_to_target;
inline constexpr InnerLoop<&MapLoops::conditional_from_target> conditional_from_target;
inline constexpr InnerLoop<&MapLoops::tail_to_target> tail_to_target;
inline constexpr InnerLoop<&MapLoops::tail_from_target> tail_from_target;
inline constexpr InnerLoop<&MapLoops::form_values> form_values;
inline constexpr InnerLoop<&MarginalLoops::find_bins> find_bins;
inline constexpr InnerLoop<&MarginalLoops::add_leaving_costs> add_leaving_costs;
inline constexpr InnerLoop<&MarginalLoops::add_entering_costs> add_entering_costs;
inline constexpr InnerLoop<&MarginalLoops::move_count> move_count;
inline constexpr InnerLoop<&SquaredDotLoops::squared_dots> squared_dots;
inline constexpr InnerLoop<&KernelRowLoops::balance_signs> balance_signs;
inline constexpr InnerLoop<&ProductKernelLoops::sum> product_kernel_sum;
inline constexpr InnerLoop<&TransportLoops::power_sum> power_sum;
inline constexpr InnerLoop<&TransportLoops::squared_gaps> squared_gaps;
inline constexpr InnerLoop<&TransportLoops::squared_root_gaps> squared_root_gaps;
inline constexpr InnerLoop<&TransportLoops::make_costs> make_costs;
inline constexpr InnerLoop<&TransportLoops::price> price;
inline constexpr InnerLoop<&LineLoops::add_shifted> add_shifted;

}  // namespace radonflow::backend
