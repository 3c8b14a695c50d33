// Flows in which every particle meets every other, at O(n²d) a step, and Langevin's diffusion.
// Particles have weights w and scores s = −∇U, and k_ij = k(x_i, x_j). In a self-tuned run a
// bandwidth applies to the whitened particles.
#pragma once

#include <memory>

#include "radonflow/flow.hpp"
#include "radonflow/kernel.hpp"

namespace radonflow {

/// How a kernel without a bandwidth gets one at each step.
enum class BandwidthRule {
  median,   ///< the median distance over √(2 log n), as in BlackJAX
  adaptive  ///< the root mean square distance times n^(−1/(d+4))
};

/// The rule's bandwidth, or 1 where the points coincide.
double bandwidth_by(BandwidthRule rule, const MatrixView& points);

/// A flow with a kernel, whose particles may have unequal weights.
class KernelFlow : public Flow {
 public:
  [[nodiscard]] bool takes_weights() const override { return true; }

 protected:
  KernelFlow(const Kernel& kernel, BandwidthRule rule) : kernel_(kernel), rule_(rule) {}

  [[nodiscard]] Kernel kernel_for(const MatrixView& points) const {
    return kernel_.bandwidth ? kernel_ : kernel_.or_bandwidth(bandwidth_by(rule_, points));
  }

 private:
  Kernel kernel_;
  BandwidthRule rule_;
};

/// v_i = Σ_j w_j [k_ij s_j + ∇_{x_j} k_ij]  (Liu and Wang, 2016)
class SVGD final : public KernelFlow {
 public:
  explicit SVGD(const Kernel& kernel = GaussianKernel(), BandwidthRule rule = BandwidthRule::median)
      : KernelFlow(kernel, rule) {}

  [[nodiscard]] std::string name() const override { return "svgd"; }
  void velocity(const Particles& particles, FlowStep step, MatrixSpan velocity) override;
};

/// SVGD with the kernel k_ij (ρ_i ρ_j)^−α (Xu, Korba and Slepčev, 2022). The density estimate ρ
/// takes k at h, 1.059 times the adaptive bandwidth. A kernel without a bandwidth takes h too.
class NormalizedSVGD final : public Flow {
 public:
  explicit NormalizedSVGD(const Kernel& kernel = LaplaceKernel(), double alpha = 0.5);

  [[nodiscard]] std::string name() const override { return "normalized-svgd"; }
  [[nodiscard]] bool takes_weights() const override { return true; }
  void velocity(const Particles& particles, FlowStep step, MatrixSpan velocity) override;

 private:
  Kernel kernel_;
  double alpha_;
};

/// The gradient flow of Σ_i w_i (log ρ_i + U_i), with ρ_i = Σ_j w_j k_ij:
/// v_i = s_i − Σ_j w_j ∇k_ij (1/ρ_i + 1/ρ_j)  (Carrillo, Craig and Patacchini, 2019)
class Blob final : public KernelFlow {
 public:
  explicit Blob(const Kernel& kernel = GaussianKernel(), BandwidthRule rule = BandwidthRule::median)
      : KernelFlow(kernel, rule) {}

  [[nodiscard]] std::string name() const override { return "blob"; }
  void velocity(const Particles& particles, FlowStep step, MatrixSpan velocity) override;
};

/// dx = s dt + √2 dW, the particle form of the Fokker–Planck equation.
class Langevin final : public Flow {
 public:
  [[nodiscard]] std::string name() const override { return "langevin"; }
  [[nodiscard]] bool takes_weights() const override { return true; }
  [[nodiscard]] bool is_random() const override { return true; }
  [[nodiscard]] double diffusion() const override { return 1; }
  void velocity(const Particles& particles, FlowStep step, MatrixSpan velocity) override;
  [[nodiscard]] std::optional<double> natural_step(const Particles& particles) const override;
};

/// Mass dies at the rate Λ_i = log ρ_i + U_i + Σ_j w_j k_ij/ρ_j − (its weighted mean), and is born
/// where that is negative. It moves only between places that hold particles.
class BirthDeath final : public KernelFlow {
 public:
  enum class Form {
    weights,  ///< w_i ← w_i exp(−Δt Λ_i), rescaled to sum to 1
    jumps  ///< with chance 1 − exp(−Δt |Λ_i|), particle i is replaced by another or replaces one
  };

  /// With `transport`, each step is one of that flow followed by one of birth and death.
  explicit BirthDeath(const Kernel& kernel = GaussianKernel(), Form form = Form::weights,
                      std::shared_ptr<Flow> transport = {},
                      BandwidthRule rule = BandwidthRule::median);

  [[nodiscard]] std::string name() const override { return "birth-death"; }
  [[nodiscard]] bool takes_weights() const override { return form_ == Form::weights; }
  [[nodiscard]] bool moves() const override { return transport_ != nullptr; }
  [[nodiscard]] bool is_random() const override;
  [[nodiscard]] double diffusion() const override { return moves() ? transport_->diffusion() : 0; }
  void velocity(const Particles& particles, FlowStep step, MatrixSpan velocity) override;
  void exchange_mass(Particles& particles, FlowStep step, double step_size) override;
  [[nodiscard]] std::optional<double> natural_step(const Particles& particles) const override;

 private:
  Form form_;
  std::shared_ptr<Flow> transport_;
};

}  // namespace radonflow
