#include "estimates/finding.hpp"

#include <algorithm>
#include <cmath>

#include "base/require.hpp"

namespace radonflow {

std::vector<Index> foremost(const Vector& values, double share) {
  const double least = share * values.maxCoeff<Eigen::PropagateNumbers>();
  std::vector<Index> indices;
  for (Index j = 0; j < values.size(); ++j) {
    if (values[j] > 0 && values[j] >= least) indices.push_back(j);
  }
  std::ranges::stable_sort(indices, std::greater(), [&](Index j) { return values[j]; });
  return indices;
}

std::string listed(std::vector<Index> coordinates) {
  constexpr size_t most_listed = 8;
  const size_t count = std::min(coordinates.size(), most_listed), rest = coordinates.size() - count;
  std::sort(coordinates.begin(), coordinates.begin() + static_cast<Index>(count));
  std::string list;
  for (size_t k = 0; k < count; ++k)
    list += text(k == 0                        ? ""
                 : k + 1 == coordinates.size() ? " and "
                                               : ", ",
                 "x[", coordinates[k], "]");
  return rest > 0 ? text(list, " and ", rest, " more") : list;
}

std::string Finding::describe() const {
  const auto naming = [&](const char* lead) {
    return coordinates.empty() ? "" : lead + listed(coordinates);
  };
  const auto neck_or = [&](const char* remedy) {
    return necks.empty() ? remedy
                         : text(". There is a neck whose width is set by ", listed(necks),
                                ": try a non-centred parameterisation, or a prior that keeps the "
                                "scale from zero");
  };
  switch (doubt) {
    case Doubt::none:
      break;
    case Doubt::no_mixing:
      return text(
          "the chains did not mix", naming(", least of all in "),
          neck_or(". The target may be improper or very badly shaped: try firmer priors, or "
                  "another parameterisation"));
    case Doubt::slow_mixing:
      return text("the chains are worth only ", std::round(amount), " independent draws",
                  naming(", and mix most slowly in "), neck_or(""));
    case Doubt::divergences:
      return text(std::round(1000 * amount) / 10,
                  "% of trajectories diverge even with short steps, so the chains may miss a "
                  "narrow region",
                  neck_or(". Try another parameterisation"));
    case Doubt::flat_parameter:
      return text("the target is improper: its density never falls", naming(" along "),
                  ". Such a parameter is unused, or the data do not bound it. Give it a proper "
                  "prior, or remove it");
    case Doubt::flat_ridge:
      return text("the target is improper: it has a flat ridge", naming(" along "),
                  ", so only a combination of them is identified. Give them proper priors, or fix "
                  "one of them");
    case Doubt::no_draws:
      return "the gradients ran out before any draws were kept";
    case Doubt::unfinished_tempering:
      return "the calls ran out before tempering reached the target";
    case Doubt::uneven_weights:
      return text("the calls ran out when the weighted draws were worth only ", std::round(amount),
                  " independent ones");
    case Doubt::too_many_modes:
      return text("the target has at least ", amount, " separate modes, too many to explore");
    case Doubt::uncertain_masses:
      return text("the masses of the target's ", amount, " modes could not be measured well");
    case Doubt::unfinished_search:
      return text("the search for other modes ran out of gradients after ", std::lround(amount),
                  ", with signs of some still to follow up");
  }
  return {};
}

}  // namespace radonflow
