// Finds the target's other regions. Nothing that the run has seen is thrown away: the user's
// points, the chains' starts and the chains that were left behind are all climbed from, as are
// random starts and whatever the probes turn up. Wherever a climb ends that the known regions do
// not explain, the hill is sketched.
//
// A calm target gets about a thousand gradients. Each new summit buys more, and so does each new
// region: the search goes on for as long again as it took to find the last one. Several summits, or
// a plateau, also call for tempering.
#pragma once

#include "estimates/finding.hpp"
#include "search/probes.hpp"
#include "search/scouts.hpp"
#include "search/tempering.hpp"
#include "search/twins.hpp"

namespace radonflow {

struct Found {
  Atlas atlas;              ///< the regions that hold any mass
  bool keeps_first = true;  ///< whether the first chart is the region that the search began with
  bool is_crowded = false;  ///< whether there are too many regions to list
  Matrix summits;           ///< with or without mass
  Particles population;     ///< what tempering ended with, if it ran
  Finding finding;          ///< why the regions may not cover the target, if there is a reason
  std::string note;         ///< how far the search went, for users

  void persist(Archive& archive);
};

class Search {
 public:
  Search() = default;

  /// The `first` region's chains set out from `starts`. `marks` are the user's points, if any.
  /// Other regions count only if together they hold the `least_share` of the mass.
  Search(const Target& target, Region first, const Matrix& starts, const Matrix& marks,
         double least_share);

  /// One short piece of work. Returns the regions once the search is over.
  std::optional<Found> step(const Target& target, const Budget& budget, Random random);

  [[nodiscard]] const Atlas& atlas() const { return found_.atlas; }
  void persist(Archive& archive);

 private:
  void begin(const Target& target, const Budget& budget, Random random);
  bool work(const Target& target, const Budget& budget, Random random);
  void probe(const Target& target, const Budget& budget, Random random);
  void scout(const Target& target, Random random);

  [[nodiscard]] bool is_worth_a_sketch(const Lead& lead) const;
  void follow(const Target& target, const Lead& lead, const Budget& budget, Random random);
  [[nodiscard]] bool is_among(const Matrix& points, const Vector& point, double widths) const;
  void note_summit(const Vector& point);
  void add_region(Chart chart);

  void set_symmetry(Symmetry symmetry);
  void drop_symmetry(const Vector& witness);

  void start_tempering();
  void end_tempering();
  [[nodiscard]] bool others_matter() const;
  [[nodiscard]] bool is_rugged() const;
  [[nodiscard]] bool is_troubled() const;
  [[nodiscard]] Index width() const;
  Found conclude();

  Found found_;
  Atlas light_;  // some of the hills that hold no mass
  Terrain terrain_;
  Matrix followed_;  // the leads that came to nothing
  double least_share_ = 0;
  Index chains_ = 0;
  bool has_begun_ = false, has_probed_ = false, has_tempered_ = false,
       has_tried_neighbours_ = false;
  Sweep sweep_;
  Scouts scouts_;
  Twins twins_;
  std::optional<Tempering> tempering_;
  std::vector<Lead> leads_;
  bool has_been_misled_ = false;  // by a climb that stopped short of a summit
  Index summit_count_ = 1;
  // Gradients: in all, on climbs and sketches, and what those may take.
  Index spent_ = 0, effort_ = 0, allowance_ = 0;
  Index last_discovery_ = -1;  // the effort at which the latest region was found
};

}  // namespace radonflow
