// A finite group G of linear maps x ↦ x g that leave the log density as it is, such as the
// relabellings of a mixture. Only one region of each orbit then needs to be found and mapped.
//
// The images of a point share it out by r(x) = e^⟨x, c⟩ / Σ_g e^⟨x g, c⟩, where c is the centre of
// one region, and G keeps the inner product. So p r is the part of the target on c's side, its
// integral is Z / |G|, and a random image of a draw from it is a draw from p.
#pragma once

#include "radonflow/particles.hpp"
#include "radonflow/target.hpp"

namespace radonflow {

class Symmetry {
 public:
  /// The identity alone.
  Symmetry() = default;

  /// The group that this one and `map` generate, about the region with this centre and these
  /// widths. Nothing if it is no larger, or too large to list.
  [[nodiscard]] std::optional<Symmetry> with(const Matrix& map, const Vector& centre,
                                             const Vector& widths) const;

  [[nodiscard]] Index order() const { return std::max<Index>(pulls_.rows(), 1); }

  /// log r.
  [[nodiscard]] Vector log_shares(const MatrixView& points) const;

  /// Each point's image with the greatest share.
  [[nodiscard]] Matrix folded(Matrix points) const;

  /// From draws of p to draws of p r, and back. The scores may be empty.
  [[nodiscard]] Particles fold(Particles draws, Random random) const;
  [[nodiscard]] Particles unfold(Particles draws, Random random) const;

  /// The image of every row under one map.
  [[nodiscard]] Particles image(Particles points, Index g) const;

  /// All the images of a point, or `most` at random.
  [[nodiscard]] Matrix images(const VectorView& point, Index most, Random random) const;

  void persist(Archive& archive);

 private:
  [[nodiscard]] MatrixView element(Index g) const;
  /// Calls body(row, ⟨x g, c⟩ for each g) for every row x.
  template <class Body>
  void with_affinities(const MatrixView& points, const Body& body) const;
  void move(Particles& draws, Index row, Index g) const;

  Matrix generators_, elements_;  // one below the other, the latter from the identity on
  Matrix pulls_;                  // ⟨x g, c⟩ is the dot product of x with row g
  Matrix metric_, inverse_metric_;
};

/// Log densities that differ by less are taken to be equal.
constexpr double same_level = 0.02;

}  // namespace radonflow
