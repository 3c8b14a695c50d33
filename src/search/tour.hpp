// Chains that travel between the regions of an atlas, with the target as their exact law however
// rough the atlas is. Each chain also holds a chart k, with the chance r_k = w_k q_k / q at its
// point. A transition has three parts:
//
//   glide   A Hamiltonian transition under chart k's map, accepted with the ratio of r_k.
//   hop     The point keeps its coordinates z, or −z, and changes charts (the Warp-U move of Wang,
//           Jones and Meng, 2022). It is accepted with the ratio of p / q.
//   flips   One coordinate at a time is reflected in the midpoint of two summits. That reaches
//   modes
//           which are too many to list, where they differ in a coordinate each, as on a lattice.
#pragma once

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

  /// Refits each chart to the `draws` that it owns. If the chains that made them `have_hopped`,
  /// their numbers also give the masses. `cost` is what the draws to come are expected to take.
  void learn(const Particles& draws, bool have_hopped, double cost, const Target& target,
             const Budget& budget, Random random);

  [[nodiscard]] const Particles& chains() const { return chains_; }
  [[nodiscard]] const Atlas& atlas() const { return atlas_; }

  void persist(Archive& archive);

 private:
  void add_blanket(const Found& found);
  void place_mirrors(const Matrix& summits, Random random);
  void adapt(const IndexVector& owners, const Vector& rejections);

  Atlas atlas_;  // the last chart is a blanket over all the regions
  std::vector<StepAdapter> adapters_;
  Particles chains_;
  IndexVector mirrored_;  // the coordinates in which summits differ
  Matrix mirrors_;        // a row of midpoints for each
  Vector widths_;         // of the heaviest region, in each coordinate
};

}  // namespace radonflow
