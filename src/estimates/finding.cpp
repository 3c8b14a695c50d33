#include "estimates/finding.hpp"

#include <cmath>

#include "base/require.hpp"

namespace radonflow {

std::string Finding::describe() const {
  switch (doubt) {
    case Doubt::none:
      break;
    case Doubt::no_mixing:
      return "the chains did not mix. The target may be improper, flat in some direction, or very "
             "badly shaped";
    case Doubt::slow_mixing:
      return text("the chains mix so slowly that they are worth only ", std::round(amount),
                  " independent draws");
    case Doubt::divergences:
      return text(std::round(1000 * amount) / 10,
                  "% of trajectories diverge even with short steps, so the chains may miss a "
                  "narrow region. Try another parameterisation");
    case Doubt::too_many_modes:
      return text("the target has at least ", amount, " separate modes, too many to explore");
    case Doubt::uncertain_masses:
      return text("the masses of the target's ", amount, " modes could not be measured well");
    case Doubt::unfinished_search:
      return text("the search for other modes ran out of gradients after ", std::lround(amount),
                  ", with signs of some still to follow up. Raise max_gradients");
  }
  return {};
}

}  // namespace radonflow
