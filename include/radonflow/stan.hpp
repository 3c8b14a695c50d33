// A Stan model as a target: a program that stanli interprets, or a shared library with BridgeStan's
// C interface (version 2). BridgeStan builds such libraries, and so does Python's `from_stan`.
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

  /// Runs the text of a program with no compiler. `stanli` is the path of libstanli (0.24 or
  /// later). The program has no #include, and the data has infinities and NaN in quotes.
  static StanTarget interpreted(const std::string& stanli, const std::string& program,
                                const std::string& data = "{}", Seed seed = 0);

  double evaluate_point(const VectorView& point, VectorSpan score) const override;
  [[nodiscard]] bool has_automatic_score() const override { return true; }

  /// With the Jacobian and the constants that `~` drops, as the model's evidence needs. Throws if
  /// the engine cannot give them.
  [[nodiscard]] Vector log_density_with_constants(const MatrixView& points) const;
  [[nodiscard]] double dropped_constant(const MatrixView& points) const override;

  /// Parameters and transformed parameters: the first of `names()`.
  [[nodiscard]] Matrix constrain(const MatrixView& points) const override;

  struct Generated {
    Matrix values;        ///< a column for each of `names()`; NaN where Stan failed
    std::string failure;  ///< Stan's message for the first row that failed, if any did
  };
  [[nodiscard]] Generated generate(const MatrixView& points, Seed seed = 0) const;

  /// The points whose parameters are the first columns of `values`. The values do not fix a unit
  /// vector's length there, so it is drawn from its law.
  [[nodiscard]] Matrix unconstrain(const MatrixView& values) const;

  /// Parameters, transformed parameters and generated quantities, as in a CmdStan file: "m.1.2".
  [[nodiscard]] std::vector<std::string> names() const;
  [[nodiscard]] Index parameter_count() const;

  /// Stan's reason for the latest rejection, or nothing.
  [[nodiscard]] std::string last_rejection() const;

 private:
  struct Engine;
  explicit StanTarget(std::shared_ptr<Engine> engine);

  std::shared_ptr<Engine> engine_;
};

}  // namespace radonflow
