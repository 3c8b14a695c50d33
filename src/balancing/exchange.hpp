// Choosing rows by exchanges. Candidate rows stand in a line whose first n places are the chosen
// ones. An exchange takes the most harmful of a few chosen rows and the best replacement among many
// spare ones, and is kept if the mismatch with the whole sample falls.
#pragma once

#include <memory>
#include <vector>

#include "radonflow/arrays.hpp"
#include "radonflow/random.hpp"

namespace radonflow::balancing {

using Costs = Eigen::Matrix<float, Eigen::Dynamic, 1, Eigen::DontAlign>;

/// One term of the squared error between the chosen rows and the sample. It knows rows by their
/// places in the line, and costs[i] is for place first + i.
class Mismatch {
 public:
  virtual ~Mismatch() = default;

  /// Adds the change, up to a constant and to first order, if a chosen row left.
  virtual void add_leaving_costs(Index first, Costs& costs) = 0;

  /// Adds the exact change if a spare row replaced the one at `leaving`.
  virtual void add_entering_costs(Index leaving, Index first, Costs& costs) = 0;

  /// Follows `add_entering_costs` for the same `leaving`.
  virtual void exchange(Index leaving, Index entering) = 0;
};

/// A random line: n distinct rows, then at most `most_spare` others. Both parts follow `weights`,
/// so a heavy row may stand in several spare places. At least n weights must be positive.
IndexVector random_line(const VectorView& weights, Index n, Index most_spare, Random random);

using Mismatches = std::vector<std::unique_ptr<Mismatch>>;

class Exchanges {
 public:
  struct Effort {
    Index attempts;
    Index chosen, spare;  ///< how many places of each kind one attempt looks at
    /// The first exchanges are kept even if they add this much, which gets out of poor minima. The
    /// tolerance falls to zero well before the end.
    double tolerance;
    double price =
        0;  ///< what an exchange must gain, where the first rows have merits of their own
  };

  /// The first `fixed` places, fewer than n, never change.
  Exchanges(IndexVector line, Index n, Mismatches terms, Effort effort, Random random,
            Index fixed = 0);

  /// Makes a few more attempts, and returns whether any remain.
  bool advance();

  /// The fixed rows, and then the other chosen ones, ascending.
  [[nodiscard]] IndexVector chosen() const;

 private:
  void attempt(double tolerance);

  IndexVector line_;
  Index n_, fixed_;
  Mismatches terms_;
  Effort effort_;
  Random random_;
  Index attempts_made_ = 0;
  std::vector<bool> is_chosen_;  // by row
  Costs leaving_costs_, entering_costs_;
};

}  // namespace radonflow::balancing
