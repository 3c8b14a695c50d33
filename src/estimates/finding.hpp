// Why a run's answer cannot be trusted.
#pragma once

#include <string>
#include <vector>

#include "radonflow/archive.hpp"

namespace radonflow {

enum class Doubt {
  none,
  no_mixing,
  slow_mixing,        ///< the amount is what the draws are worth
  divergences,        ///< their share of the trajectories
  too_many_modes,     ///< how many were found
  uncertain_masses,   ///< of how many modes
  unfinished_search,  ///< the gradients that it took
};

struct Finding {
  Doubt doubt = Doubt::none;
  double amount = 0;

  explicit operator bool() const { return doubt != Doubt::none; }

  /// The cause and the remedy, for users.
  [[nodiscard]] std::string describe() const;

  void persist(Archive& archive) {
    archive("doubt", doubt);
    archive("amount", amount);
  }
};

}  // namespace radonflow
