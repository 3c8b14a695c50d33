// Points that climb from given or random starts, in the first region's affine coordinates, until
// they reach a known region or a summit.
#pragma once

#include "adaptation/climbers.hpp"
#include "search/sketch.hpp"
#include "search/terrain.hpp"

namespace radonflow {

class Scouts {
 public:
  enum class Errand {
    chance,  ///< from a random start
    hunch,   ///< from a promising one
    stray,   ///< from where a chain was left behind
    mark,    ///< from the user's: it gets more time, and its end is always looked at
    spike,   ///< from inside a known region, right to the top
    echo,    ///< from a random start, on the density that the known regions leave over
  };

  /// Each row is to be climbed from. The last to be added go first.
  void add(const MatrixView& starts, Errand errand);

  /// Takes on waiting starts, and then rows of `spare`, until `width` scouts are out. Each then
  /// takes one gradient. Returns where climbs ended outside the `known` regions.
  std::vector<Lead> step(const Target& target, const Terrain& terrain, const Atlas& known,
                         const Matrix& spare, Index width);

  /// Of the points that scouts have passed at a usual level, the one that the known regions
  /// explained worst. A region may have no summit of its own, as where two ridges cross.
  std::optional<Lead> take_strangest();

  [[nodiscard]] bool is_idle() const { return waiting_.empty() && out_.empty(); }
  [[nodiscard]] bool has_duty() const;  ///< whether any stray or mark is yet to be climbed from
  [[nodiscard]] Index vacancies(Index width) const {
    return std::max<Index>(width - std::ssize(out_) - std::ssize(waiting_), 0);
  }
  [[nodiscard]] Index starts() const { return starts_; }
  [[nodiscard]] Index ruled_out() const { return ruled_out_; }  ///< with one gradient

  void persist(Archive& archive);

 private:
  struct Scout {
    Vector start;
    Errand errand = Errand::chance;
    Index age = 0;
    double earlier_level = 0;  // a few steps before it must stop
    Climber climber{};

    void persist(Archive& archive);
  };

  void deflate_echoes(Particles& tried, const Reading& reading, const Atlas& known);

  std::vector<Scout> waiting_, out_;
  std::optional<Lead> strangest_;
  double greatest_surprise_ = 0;
  Index starts_ = 0, ruled_out_ = 0;
};

}  // namespace radonflow
