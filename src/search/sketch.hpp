// Fits a Gaussian to the hill on which a point stands, and so gives its rough mass. It evaluates a
// cloud of points from its present guess, refits the guess to their scores, and keeps the new one
// if the median of log p − log q rises. For a Gaussian hill that is Newton's method, and takes one
// round. It holds on to a spike, where chains would leak out.
#pragma once

#include "search/atlas.hpp"

namespace radonflow {

/// A place that may lie in an unknown region.
struct Lead {
  Vector point;      ///< in the target's coordinates
  double level = 0;  ///< the log density there
  double width = 1;  ///< as a multiple of the first region's
  bool is_summit = false;
  bool is_marked = false;  ///< whether the user's points led to it
  bool is_shell = false;   ///< a wider region around the point, which itself is explained

  void persist(Archive& archive);
};

struct Sketch {
  enum class Verdict {
    known,      ///< it lies in one of the charts, or there is nothing there
    hill,       ///< the fit has settled around the lead
    unsettled,  ///< it has left the lead, or was still moving
    unbounded,  ///< it grew without end
  };
  Verdict verdict = Verdict::known;
  Chart chart;
};

/// `shape` is the first guess at the hill's, but for the lead's width.
Sketch sketch(const Target& target, const Lead& lead, Whitening shape, const Atlas& known,
              Random random);

/// Where a region is Gaussian to many digits, fits it to all of them, from a fresh cloud.
void make_exact(Chart& chart, const Target& target, Random random);

/// The most gradients that one can take.
Index sketch_cost(Index dim);

}  // namespace radonflow
