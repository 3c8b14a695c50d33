// Holds a flow's particles against the pool's draws, by what users see of both: the judged columns.
//
// The flow cannot see a column that bends in the map's coordinates, such as a funnel's or a derived
// one. Where it is further off than balanced rows would be, exchanges with draws make up for that.
// They aim at a blend of the particles and the draws, in which each counts by its precision.
#pragma once

#include "balancing/joint_law.hpp"
#include "balancing/normal_scores.hpp"
#include "sampler/drawing.hpp"

namespace radonflow {

/// The normal scores, by the draws' marginals, of up to `most` evenly spaced parameters.
class JointView {
 public:
  explicit JointView(const Harvest& harvest, Index most = INT64_MAX);

  /// To choose n among rows of judged columns, with the weights of their sizes and their products.
  [[nodiscard]] balancing::JointLaw law(const MatrixView& columns, Index n,
                                        const Vector& size_weights,
                                        const Vector& product_weights) const;

  /// A few oblique directions, whose variances are the products of pairs, then the largest score
  /// and the radius. The last column is the log density, as `Reference` has it.
  [[nodiscard]] Matrix features(const MatrixView& columns) const;

 private:
  [[nodiscard]] Matrix scores(const MatrixView& columns) const;

  struct Parameter {
    Index column;
    double mean, sd;
    balancing::NormalScores scores;
  };
  std::vector<Parameter> parameters_;  // but for those that are constant or not finite
};

class Audit {
 public:
  /// `harvest` must outlive it.
  explicit Audit(const Harvest& harvest);

  /// Whether a particle lies so far beyond all the draws that the flow must have flung it there.
  [[nodiscard]] bool is_lost(const Eigen::RowVectorXd& columns) const;

  /// n rows, ascending, among the particles' `columns` and then the draws'. There are none if even
  /// those are worse than independent draws, or are mostly draws. The particles' `whitened`
  /// coordinates, if given, are kept even too.
  [[nodiscard]] std::optional<IndexVector> choose(const Matrix& columns, Matrix whitened,
                                                  Random random) const;

 private:
  struct Findings {
    Reference::Disagreement marginal;
    Errors joint;
    bool is_jointly_fair;  ///< as independent draws would be
  };
  [[nodiscard]] Findings compare(const MatrixView& columns, double allowed) const;
  [[nodiscard]] bool is_acceptable(Matrix columns) const;

  const Harvest& harvest_;
  JointView view_;
  Reference joint_;
  Eigen::RowVectorXd least_, greatest_;  // of the draws' columns
};

}  // namespace radonflow
