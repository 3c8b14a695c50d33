// A start for the fit of a gate. Given its scales, an effect of a normal hierarchy has a precision
// that is the prior's plus the data's, each an exponential of the log scales. Most models take the
// logarithms of standard deviations as coordinates, so the exponents are ±2, and the slopes of a
// linear l then tell all the rest. From other starts, the fit stalls in a long valley: it is good
// among the draws, but has the wrong asymptotes, which close the funnel's neck.
#pragma once

#include "maps/conditional.hpp"

namespace radonflow {

/// Which quantity is a sum of two exponentials: an effect's precision, or a group mean's variance.
enum class Sum { precision, variance };

/// `plain` with a gate of its drivers in l, and with m linear in its other parents. The
/// coordinates were divided by their `spreads`. A slope near ½ leaves in doubt whether a driver
/// shares the main one's term.
Conditional with_natural_gate(const Conditional& plain, const Vector& spreads, Sum sum,
                              bool shares_if_in_doubt);

}  // namespace radonflow
