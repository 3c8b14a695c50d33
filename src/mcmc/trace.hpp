// The draws of an ensemble. Row t · chains + c is chain c's t-th kept draw.
#pragma once

#include <vector>

#include "radonflow/particles.hpp"

namespace radonflow {

class Trace {
 public:
  Trace() = default;
  Trace(Index chains, Index dim);

  /// Makes room for each chain to reach so many transitions. To stay within about `most_rows`, it
  /// keeps only every k-th draw, and drops those between that it already has.
  void reserve(Index transitions, Index most_rows);

  /// Notes a transition of one chain.
  void add(const Particles& chains, Index chain);

  [[nodiscard]] Index chains() const { return counts_.size(); }
  [[nodiscard]] Index transitions() const { return counts_.minCoeff(); }  ///< of every chain
  [[nodiscard]] Index spacing() const { return spacing_; }
  [[nodiscard]] Index rows() const { return transitions() / spacing_ * chains(); }

  [[nodiscard]] MatrixView points() const { return stored_.points.topRows(rows()); }
  [[nodiscard]] MatrixView scores() const { return stored_.scores.topRows(rows()); }
  [[nodiscard]] VectorView log_density() const { return stored_.log_density.head(rows()); }

  /// The draws of the chains that are `wanted`.
  [[nodiscard]] Particles draws(const std::vector<bool>& wanted) const;

  /// Each chain's mean point and log density over its later half.
  [[nodiscard]] Particles recent_means() const;

  /// All the draws, equally weighted. It leaves the trace empty.
  [[nodiscard]] Particles take();

  /// Where a row stood before only every `factor`-th draw was kept.
  static Index row_before_thinning(Index row, Index chains, Index factor) {
    return row + (row / chains + 1) * (factor - 1) * chains;
  }

  void persist(Archive& archive);

 private:
  void resize(Index rows);

  Particles stored_;
  IndexVector counts_;
  Index spacing_ = 1;
};

}  // namespace radonflow
