// From starting points to a pool of draws. This is the default sampler, up to its flow:
//
//   settle   Chains approach the bulk, and learn a map under which it is near N(0, I).
//   search   Every lead to another region is followed, and the regions make an atlas.
//   draw     Chains draw from the one region, or tour them all, until their draws are worth enough.
//   weigh    On request, a bridge between those draws and the atlas gives the evidence.
//   pool     The n rows that best stand for the draws are chosen.
#pragma once

#include "adaptation/settling.hpp"
#include "sampler/pool.hpp"
#include "sampler/touring.hpp"
#include "sampler/weighing.hpp"
#include "search/walls.hpp"

namespace radonflow {

class Stages {
 public:
  Stages() = default;

  /// `marks` are the user's points, each of which may lie in a region of its own.
  Stages(const Particles& starts, Matrix marks, const Settings& settings, bool seeks_walls);

  /// One short piece of work. Returns the pool once it is full.
  std::optional<Pool> step(const Target& target, const Settings& settings, const Budget& budget,
                           Random random);

  [[nodiscard]] const char* activity() const;
  [[nodiscard]] double step_size() const { return step_size_; }

  /// The chains at work, or those of every region, in the target's coordinates.
  [[nodiscard]] Particles chains(const Target& target) const;
  [[nodiscard]] Particles all_chains(const Target& target) const;

  void persist(Archive& archive);

 private:
  std::optional<Pool> advance(const Target& target, const Settings& settings, const Budget& budget,
                              Random random);
  void settle(const Target& target, const Settings& settings, const Budget& budget, Random random);
  void start_search(const Target& target, const Settings& settings, Region region);
  void end_search(Found found, const Settings& settings, const Budget& budget, Random random);
  void draw(const Target& target, const Settings& settings, const Budget& budget, Random random);
  void seek_walls(const Target& target, const Settings& settings, const Budget& budget);
  void show(const Region& region);
  [[nodiscard]] Particles in_box(const Target& target, Particles chains) const;

  Matrix starts_, marks_;
  bool seeks_walls_ = false;
  Box box_;
  // One of these is at work, but settling or drawing may wait for a search.
  std::optional<Settling> settling_;
  std::optional<Search> search_;
  std::optional<Drawing> drawing_;
  std::optional<Touring> touring_;
  std::optional<Weighing> weighing_;
  std::optional<Harvest> harvest_;
  // What the search found. There are no regions before it has ended.
  Index regions_ = 0, searched_strays_ = 0;
  Finding finding_;
  std::string search_note_;
  Particles chains_;
  double step_size_ = 0;
};

}  // namespace radonflow
