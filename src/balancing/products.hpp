// How far the chosen rows' products of pairs lie from the sample's. With s a row in coordinates
// where the sample has the second moments C, and E = Σ_chosen s sᵀ − n C, the mismatch is ‖E‖².
// It keeps f(s) = sᵀ E s for every candidate, so that replacing a by b changes the mismatch by
// 2 f(b) − 2 f(a) + |a|⁴ + |b|⁴ − 2 (a·b)².
#pragma once

#include "balancing/exchange.hpp"

namespace radonflow::balancing {

class ProductMismatch final : public Mismatch {
 public:
  /// `points` has a row for each place of the line. n independent draws have a mismatch of about
  /// n · `weight`.
  ProductMismatch(const MatrixView& points, const MatrixView& moments, Index n, double weight);

  void add_leaving_costs(Index first, Costs& costs) override;
  void add_entering_costs(Index leaving, Index first, Costs& costs) override;
  void exchange(Index leaving, Index entering) override;

 private:
  [[nodiscard]] Eigen::Map<Costs, 0, Eigen::InnerStride<>> point_at(Index place);
  void find_squared_dots(Index place, Costs& squares);

  Index dim_;
  Costs blocks_;  // as backend/squared_dots.hpp lays points out
  Costs witness_, fourth_powers_, with_leaving_, with_entering_;  // by place
  float factor_;
};

}  // namespace radonflow::balancing
