#include "search/tempering.hpp"

#include <cmath>

#include "core/particles.hpp"
#include "core/statistics.hpp"
#include "search/log_weights.hpp"

namespace radonflow {
namespace {

constexpr double effective_share = 0.6;  // of the particles, after each rise in β
constexpr Index moves_at_each_temperature = 2, most_leaps = 5, most_temperatures = 200;
constexpr Index keepsakes_at_each_temperature = 8;
constexpr double acceptance_goal = 0.65;

/// Makes the target's log density and score those of q^(1−β) p^β.
void temper(const MatrixView& points, VectorSpan log_density, MatrixSpan scores,
            const Vector& centre, const Vector& scale, double beta) {
  const Matrix z = (points.rowwise() - centre.transpose()) * scale.cwiseInverse().asDiagonal();
  log_density = beta * log_density - (1 - beta) / 2 * z.rowwise().squaredNorm();
  scores = beta * scores - (1 - beta) * z * scale.cwiseInverse().asDiagonal();
}

class Tempered final : public Target {
 public:
  Tempered(const Target& target, const Vector& centre, const Vector& scale, double beta)
      : Target(target.dim()), target_(target), centre_(centre), scale_(scale), beta_(beta) {}

  void evaluate(const MatrixView& points, VectorSpan log_density,
                MatrixSpan scores) const override {
    target_.evaluate(points, log_density, scores);
    temper(points, log_density, scores, centre_, scale_, beta_);
  }

 private:
  const Target& target_;
  const Vector &centre_, &scale_;
  double beta_;
};

}  // namespace

Tempering::Tempering(Vector centre, Vector scale, Index particles)
    : centre_(std::move(centre)),
      scale_(std::move(scale)),
      count_(particles),
      shape_(centre_, scale_) {}

bool Tempering::step(const Target& target, const Budget& budget, Random random) {
  if (!budget.allows(count_ * (most_leaps + 1))) return false;
  if (particles_.points.rows() == 0) {
    particles_ =
        evaluated(target, Map(shape_).points_to_target(random.normal_matrix(count_, target.dim())));
  } else if (moves_left_ == 0) {
    return beta_ < 1 && temperatures_ < most_temperatures && cool(random);
  } else {
    move(target, random);
  }
  return true;
}

bool Tempering::cool(Random random) {
  const Matrix z =
      (particles_.points.rowwise() - centre_.transpose()) * scale_.cwiseInverse().asDiagonal();
  Eigen::ArrayXd ratios = particles_.log_density + z.rowwise().squaredNorm() / 2;
  const Index sound = ratios.isFinite().count();
  if (sound == 0) return false;
  ratios = ratios.isFinite().select(ratios, -HUGE_VAL);
  ratios -= ratios.maxCoeff();
  const auto weights_after = [&](double rise) -> Vector {
    return (rise * ratios).unaryExpr([](double power) { return std::exp(power); });
  };
  double rise = 1 - beta_;
  for (Vector weights = weights_after(rise);
       weights.sum() * weights.sum() < effective_share * sound * weights.squaredNorm();
       weights = weights_after(rise))
    rise *= 0.8;
  particles_ = rows_of(particles_, systematic_rows(weights_after(rise), count_, random));
  beta_ = rise == 1 - beta_ ? 1 : beta_ + rise;
  ++temperatures_;
  moves_left_ = beta_ < 1 ? moves_at_each_temperature : 4 * moves_at_each_temperature;

  Particles tempered = particles_;
  temper(tempered.points, tempered.log_density, tempered.scores, centre_, scale_, beta_);
  shape_.fit(tempered, true);
  for (Index k = 0; k < keepsakes_at_each_temperature; ++k)
    append_rows(keepsakes_, particles_.points.row(random.below(count_)));
  return true;
}

// The particles may be in regions of very different widths, so their steps vary widely.
void Tempering::move(const Target& target, Random random) {
  const Map map(shape_);
  const Tempered tempered(target, centre_, scale_, beta_);
  Particles starts = particles_;
  temper(starts.points, starts.log_density, starts.scores, centre_, scale_, beta_);
  Hamiltonian hamiltonian(map.from_target(std::move(starts)));
  hamiltonian.order(1);
  Stride stride = Tuning().stride(count_);
  for (double& size : stride.step_sizes) size = step_size_ * std::exp(0.5 * random.normal());
  stride.most_leaps = most_leaps;
  stride.most_halved_leaps = 0;
  double accepted = 0;
  for (Index leap = 0; hamiltonian.busy_chains() > 0; ++leap) {
    for (const Outcome& outcome :
         hamiltonian.leap(TargetIn(map, tempered), stride, random.stream(leap)))
      accepted += outcome.acceptance / count_;
  }
  step_size_ = std::min(1.5, step_size_ * std::exp(2 * (accepted - acceptance_goal)));
  // At a small β, rounding would swamp the target's own values if they were worked back.
  particles_ = evaluated(target, map.points_to_target(hamiltonian.chains().points));
  if (accepted > acceptance_goal / 3 || step_size_ < 1e-6) --moves_left_;
}

void Tempering::persist(Archive& archive) {
  archive("centre", centre_);
  archive("scale", scale_);
  archive("count", count_);
  archive("beta", beta_);
  archive("step_size", step_size_);
  archive("temperatures", temperatures_);
  archive("moves_left", moves_left_);
  archive("particles", particles_);
  archive("shape", shape_);
  archive("keepsakes", keepsakes_);
}

}  // namespace radonflow
