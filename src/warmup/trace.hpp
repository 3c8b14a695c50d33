// The draws of an ensemble of chains. Row t · chains + c is chain c's t-th kept draw.
#pragma once

#include "radonflow/solver.hpp"

namespace radonflow {

class Trace {
 public:
  /// Starts again, keeping every `spacing`-th state. On reaching `most_rows` it drops every second
  /// draw and doubles the spacing.
  void restart(Index spacing, Index most_rows);
  void add(const Particles& chains);

  [[nodiscard]] Index transitions() const { return transitions_; }
  [[nodiscard]] Index rows() const { return length_ * chains_; }
  [[nodiscard]] MatrixView points() const { return stored_.points.topRows(rows()); }
  [[nodiscard]] MatrixView scores() const { return stored_.scores.topRows(rows()); }
  [[nodiscard]] VectorView log_density() const { return stored_.log_density.head(rows()); }
  [[nodiscard]] Particles draws() const;
  [[nodiscard]] Particles draws(const std::vector<bool>& kept) const;  ///< of those chains

  /// Each chain's mean point and mean log density over the last half of its draws.
  [[nodiscard]] Particles recent_means() const;

  /// Judged from each coordinate, its distance from its mean, and the log density.
  struct Mixing {
    double worst_size;    ///< effective draws in half a chain: 1 if the chains stand still
    double typical_time;  ///< transitions for each effective draw
    bool drifting;        ///< whether the two halves differ
  };
  [[nodiscard]] Mixing mixing(const std::vector<bool>& kept) const;

  void persist(Archive& archive);

 private:
  void resize(Index rows);

  Particles stored_;
  Index chains_ = 0, length_ = 0, transitions_ = 0, spacing_ = 1, most_rows_ = 0;
};

}  // namespace radonflow
