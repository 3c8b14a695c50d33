// Rewrites of a Stan program's text, for an engine that evaluates a program in only one way.
#pragma once

#include <string>

namespace radonflow {

/// The program less its generated quantities.
std::string without_generated_quantities(const std::string& program);

/// A program whose log density keeps the constants that `~` and `_lupdf` drop.
std::string with_constants(const std::string& program);

}  // namespace radonflow
