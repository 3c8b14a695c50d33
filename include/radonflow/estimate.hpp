#pragma once

namespace radonflow {

/// A number that was found with some randomness, and its standard error.
struct Estimate {
  double value, standard_error;
};

}  // namespace radonflow
