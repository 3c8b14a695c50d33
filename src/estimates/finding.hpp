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
  flat_parameter,
  flat_ridge,
  no_draws,  ///< the gradients ran out first
  unfinished_tempering,
  uneven_weights,  ///< the amount is what the draws are worth
};

struct Finding {
  Doubt doubt = Doubt::none;
  double amount = 0;
  std::vector<Index> coordinates{};  ///< those to blame, if they are known
  std::vector<Index> necks{};        ///< scales at whose small values the density is steep

  explicit operator bool() const { return doubt != Doubt::none; }

  /// The cause and the remedy, for users.
  [[nodiscard]] std::string describe() const;

  void persist(Archive& archive) {
    archive("doubt", doubt);
    archive("amount", amount);
    archive("coordinates", coordinates);
    archive("necks", necks);
  }
};

/// The indices of the positive `values` that reach this share of the largest, largest first.
std::vector<Index> foremost(const Vector& values, double share);

/// "x[0], x[2] and x[5]". Every message writes a coordinate thus, so that it can be given a name.
std::string listed(std::vector<Index> coordinates);

}  // namespace radonflow
