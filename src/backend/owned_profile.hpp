#pragma once

#include <cmath>

#include "backend/profiles.hpp"
#include "base/require.hpp"
#include "base/scale_mixture.hpp"

namespace radonflow::backend {

/// The profile of a kernel, and the arrays that it points into.
class OwnedProfile : public Profile {
 public:
  explicit OwnedProfile(const Kernel& kernel)
      : Profile{form_of(kernel), 0, kernel.order, {}, {}, 0} {
    require(kernel.bandwidth.has_value(), "the kernel of a pair sum must have a bandwidth");
    inverse_b2 = std::pow(kernel.bandwidth.value_or(1), -2);
    if (form != Form::mixture) return;
    mixture_ = scale_mixture(kernel);
    rates = mixture_.rates.data();
    weights = mixture_.weights.data();
    terms = std::ssize(mixture_.rates);
  }
  OwnedProfile(const OwnedProfile&) = delete;

 private:
  static Form form_of(const Kernel& kernel) {
    using Family = Kernel::Family;
    if (kernel.family == Family::distance) return Form::distance;
    if (kernel.family == Family::imq) return kernel.order == 0.5 ? Form::imq_half : Form::imq;
    if (kernel.family == Family::gaussian || std::isinf(kernel.order)) return Form::gaussian;
    if (kernel.family == Family::laplace || kernel.order == 0.5) return Form::laplace;
    if (kernel.order == 1.5) return Form::matern_3_2;
    return kernel.order == 2.5 ? Form::matern_5_2 : Form::mixture;
  }

  ScaleMixture mixture_;
};

}  // namespace radonflow::backend
