// From starting points to a pool of draws. This is the default sampler, up to its flow:
//
//   settle   Chains approach the bulk, and learn a map under which it is near N(0, I).
//   search   Scouts look for other regions, and each new one is settled likewise.
//   draw     Each region in turn gives draws, until they are worth enough.
//   pool     The regions are weighed, and the n rows that best stand for them all are chosen.
#pragma once

#include "sampler/pool.hpp"
#include "sampler/weighing.hpp"
#include "search/search.hpp"
#include "search/walls.hpp"

namespace radonflow {

class Stages {
 public:
  Stages() = default;

  /// If it `seeks_walls` and finds some, the pool's map is of no use to a flow.
  Stages(const Particles& starts, const Settings& settings, bool seeks_walls);

  /// One short piece of work. Returns the pool once it is full.
  std::optional<Pool> step(const Target& target, const Settings& settings, const Budget& budget,
                           Random random);

  [[nodiscard]] const char* activity() const;
  [[nodiscard]] double step_size() const { return active_region().tuning.step_size; }

  /// The chains of the region at hand, or of every region, in the target's coordinates.
  [[nodiscard]] Particles chains(const Target& target) const;
  [[nodiscard]] Particles all_chains(const Target& target) const;

  void persist(Archive& archive);

 private:
  std::optional<Pool> advance(const Target& target, const Settings& settings, const Budget& budget,
                              Random random);
  void start_drawing(const Settings& settings);
  void seek_walls(const Target& target, const Settings& settings);
  [[nodiscard]] const Region& active_region() const;
  [[nodiscard]] Particles in_box(const Target& target, Particles chains) const;

  Matrix starts_;
  bool seeks_walls_ = false;
  Box box_;
  // One of these three is at work.
  std::optional<Settling> settling_;
  std::optional<Search> search_;
  std::optional<Drawing> drawing_;
  Found found_;
  Cells cells_;
  std::vector<Harvest> harvests_;
};

}  // namespace radonflow
