// Chains that travel between the regions of an atlas, with the target as their exact law however
// rough the atlas is. Each chain also holds a chart k, with the chance r_k = w_k q_k / q at its
// point. A transition has up to four parts:
//
//   glide   A Hamiltonian transition under chart k's map, accepted with the ratio of r_k.
//   hop     The point keeps its coordinates z, or −z, and changes charts (the Warp-U move of Wang,
//           Jones and Meng, 2022). It is accepted with the ratio of p / q.
//   flips   One coordinate at a time is reflected in the midpoint of two summits. Where modes are
//           too many to list but differ in a coordinate each, as on a lattice, that reaches them.
//   renewal There, a draw from a `Cascade` is also proposed, which can change them all at once.
//
// Under a symmetry, a chain is folded to the charts' side for the first two, and then unfolded.
#pragma once

#include "search/cascade.hpp"
#include "search/search.hpp"

namespace radonflow {

class Tour {
 public:
  Tour() = default;

  /// The chains start in every region, and at the particles that tempering left.
  Tour(Found found, Index chains, Random random);

  /// Returns false, with the chains still sound, if the budget ran out.
  bool glide(const Target& target, const Budget& budget, bool adapts, Random random);
  void hop(const Target& target, Random random);

  /// Returns how many chains it took to another mode.
  Index flip(const Target& target, Index mirror, Random random);
  [[nodiscard]] Index mirrors() const { return mirrored_.size(); }
  void stop_flipping() { mirrored_ = IndexVector(); }

  /// Returns how many chains took one of so many `proposals` each. It needs a cascade.
  Index renew(const Target& target, Index proposals, Random random);
  void fit_cascade(const Particles& draws, const Target& target, const Budget& budget,
                   Random random);
  [[nodiscard]] const std::optional<Cascade>& cascade() const { return cascade_; }

  /// Refits each chart to the `draws` that it owns. If the chains that made them `have_hopped`,
  /// their numbers also give the masses. `cost` is what the draws to come are expected to take.
  void learn(Particles draws, bool have_hopped, double cost, const Target& target,
             const Budget& budget, Random random);

  [[nodiscard]] const Particles& chains() const { return chains_; }
  [[nodiscard]] const Atlas& atlas() const { return atlas_; }

  /// With an affine chart for each image of a region, unless those are too many.
  [[nodiscard]] Atlas unfolded_atlas() const;

  void persist(Archive& archive);

 private:
  void add_blanket(const Found& found);
  void add_landmark(const Particles& draws, const Target& target, Random random);
  void place_mirrors(const Matrix& summits, Random random);
  void adapt(const IndexVector& owners, const Vector& rejections);

  Atlas atlas_;  // the last chart is a blanket over all the regions
  std::optional<Cascade> cascade_;
  std::vector<StepAdapter> adapters_;
  Particles chains_;
  IndexVector mirrored_;  // the coordinates in which summits differ
  Matrix mirrors_;        // a row of midpoints for each
  Vector widths_;         // of the heaviest region, in each coordinate
};

}  // namespace radonflow
