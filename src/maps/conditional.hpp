// One coordinate of a triangular map: x = m + exp(l) y, where m and l depend on its parents through
// the affine forms of `backend::Role`.
#pragma once

#include <vector>

#include "backend/inner_loops.hpp"
#include "radonflow/arrays.hpp"

namespace radonflow {

struct Conditional {
  Index coordinate = 0;
  std::vector<backend::Form> forms;
  std::vector<Index> inputs;
  Vector coefficients;
  double cost = 0;  ///< what it left unexplained when its forms were chosen

  [[nodiscard]] backend::ConditionalView view() const {
    return {coordinate, forms.data(), std::ssize(forms), inputs.data(), coefficients.data()};
  }

  /// Adds a form of these inputs, with zero coefficients.
  void add_form(backend::Role role, Index argument, const std::vector<Index>& of);

  /// Adds a term to the first form of this role, and returns its coefficient.
  double& add_input(backend::Role role, Index input);

  [[nodiscard]] Index count(backend::Role role) const;
  [[nodiscard]] const backend::Form& form(backend::Role role, Index argument = 0) const;
  [[nodiscard]] std::vector<Index> inputs_of(backend::Role role) const;

  /// Those of l, in the order of its inputs.
  [[nodiscard]] Vector scale_slopes() const;

  /// The inputs of every form, ascending.
  [[nodiscard]] std::vector<Index> parents() const;
};

}  // namespace radonflow
