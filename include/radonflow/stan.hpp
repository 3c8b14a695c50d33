// A Stan model as a target, loaded from a shared library with BridgeStan's C interface (version 2).
// BridgeStan builds such libraries, and so does the Python package's `from_stan`.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "radonflow/target.hpp"

namespace radonflow {

/// The log density is on the unconstrained scale, with the Jacobian and without constants. A point
/// that Stan rejects has zero density. Any other error throws, in Stan's words.
class StanTarget final : public PointwiseTarget {
 public:
  /// `data` is text in CmdStan's JSON format, and `seed` is for the transformed data block.
  /// Points are taken one at a time if the library was built without STAN_THREADS.
  explicit StanTarget(const std::string& library, const std::string& data = "{}", Seed seed = 0);

  double evaluate_point(const VectorView& point, VectorSpan score) const override;
  [[nodiscard]] bool has_automatic_score() const override { return true; }

  /// Parameters and transformed parameters: the first of `names()`.
  [[nodiscard]] Matrix constrain(const MatrixView& points) const override;

  struct Generated {
    Matrix values;        ///< a column for each of `names()`; NaN where Stan failed
    std::string failure;  ///< Stan's message for the first row that failed, if any did
  };
  [[nodiscard]] Generated generate(const MatrixView& points, Seed seed = 0) const;

  /// The points whose parameters are the first columns of `values`.
  [[nodiscard]] Matrix unconstrain(const MatrixView& values) const;

  /// Parameters, transformed parameters and generated quantities, as in a CmdStan file: "m.1.2".
  [[nodiscard]] const std::vector<std::string>& names() const;
  [[nodiscard]] Index parameter_count() const;

  /// Stan's reason for the latest rejection, or nothing.
  [[nodiscard]] std::string last_rejection() const;

 private:
  class Model;
  explicit StanTarget(std::shared_ptr<Model> model);

  std::shared_ptr<Model> model_;
};

}  // namespace radonflow
