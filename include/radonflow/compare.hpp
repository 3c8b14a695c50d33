// Every distance that applies, each beside the level that independent draws would give.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "radonflow/measures.hpp"

namespace radonflow {

struct CompareOptions : MeasureOptions {
  /// For directions, simulated levels, and the rows that stand in for a large set.
  Seed seed = 0;
};

struct Distance {
  /// "mmd", "energy_distance", "sliced_wasserstein", "wasserstein", "ksd", "star_discrepancy", or
  /// one of two that ignore the columns' units: "scaled_energy" and "worst_column".
  std::string name;
  double value;
  /// Its root mean square if each set were independent draws from y, with the same weights.
  double level;
  /// The bandwidth, and any subset or bound that stands in for the exact value.
  std::string note;
  /// The column that "worst_column" found.
  std::optional<Index> column{};
};

std::vector<Distance> compare(const MatrixView& x, const MatrixView& y, const CompareOptions& = {});

/// A target that can give exact draws gets every distance. Any other gets KSD alone.
std::vector<Distance> compare(const MatrixView& x, const Target& y, const CompareOptions& = {});

}  // namespace radonflow
