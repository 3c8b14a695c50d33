// The Radon flows. Along a direction θ, with p_i = θ·x_i, a_i = θ·s_i and an even kernel K,
//
//     N(p) = Σ_j [K(p − p_j) a_j − K′(p − p_j)],      D(p) = Σ_j K(p − p_j),
//
// and each particle moves along θ at a speed u(p_i). A step is linear in the number of particles.
// Sources: Slepčev's CIRM talk (2024); Hess-Childs, Slepčev and Xu, arXiv 2602.05227.
#pragma once

#include "radonflow/flow.hpp"
#include "radonflow/kernel.hpp"
#include "radonflow/slices.hpp"

namespace radonflow {

enum class Directions {
  automatic,  ///< `single` with a step size, and otherwise `frame`
  single,     ///< one random direction for each step, as in the talk
  frame       ///< d directions for each step, whose moves add up
};

class RadonFlow : public Flow {
 public:
  void velocity(const Particles& particles, FlowStep step, MatrixSpan velocity) override;

  /// The 1-D problem that defines the flow.
  virtual void solve(Slice slice) const = 0;

 protected:
  explicit RadonFlow(Directions directions, bool solve_has_threads = false)
      : directions_(directions), solve_has_threads_(solve_has_threads) {}
  [[nodiscard]] bool takes_frames(const FlowStep& step) const;

 private:
  Directions directions_;
  bool solve_has_threads_;
  Slices slices_;
};

/// A Newton-like step in the metric ∫(u² + u′²)dρ_θ: u is the quadratic spline that minimises
/// Σ_i [(u² + u′²)/2 − u a_i − u′](p_i), on the scale where the p_i have unit variance. When it
/// tunes itself on frames, it also corrects second and third moments by Stein's identities.
class RadonSobolev final : public RadonFlow {
 public:
  explicit RadonSobolev(Directions directions = Directions::automatic)
      : RadonFlow(directions, /*solve_has_threads=*/true) {}

  [[nodiscard]] std::string name() const override { return "radon-sobolev"; }
  void velocity(const Particles& particles, FlowStep step, MatrixSpan velocity) override;
  void solve(Slice slice) const override;
  [[nodiscard]] std::optional<double> natural_step(const Particles& particles) const override;

 private:
  Index cells_ = 8;
};

/// A flow made of N and D. The kernel is Gaussian or Laplace, with K(0) = 1. Its default bandwidth
/// is 2·sd(p)·n^(−1/5), and half of that for the regularized flow.
class KernelRadonFlow : public RadonFlow {
 public:
  void solve(Slice slice) const override;
  [[nodiscard]] std::optional<double> natural_step(const Particles& particles) const override;

 protected:
  enum class Form { wasserstein, regularized, stein };
  KernelRadonFlow(Form form, const Kernel& kernel, Directions directions);

 private:
  [[nodiscard]] double bandwidth(double sd, Index count) const;

  Form form_;
  Kernel kernel_;
};

/// u = N / (D + 0.02): the talk's projected KL flow.
class RadonWasserstein final : public KernelRadonFlow {
 public:
  explicit RadonWasserstein(const Kernel& kernel = {}, Directions directions = {})
      : KernelRadonFlow(Form::wasserstein, kernel, directions) {}
  [[nodiscard]] std::string name() const override { return "radon-wasserstein"; }
};

/// u = K̄ ∗ (N / (D + 0.02)), where K̄ is K scaled to integrate to 1.
class RegularizedRadonWasserstein final : public KernelRadonFlow {
 public:
  explicit RegularizedRadonWasserstein(const Kernel& kernel = {}, Directions directions = {})
      : KernelRadonFlow(Form::regularized, kernel, directions) {}
  [[nodiscard]] std::string name() const override { return "regularized-radon-wasserstein"; }
};

/// u = N / n.
class RadonStein final : public KernelRadonFlow {
 public:
  explicit RadonStein(const Kernel& kernel = {}, Directions directions = {})
      : KernelRadonFlow(Form::stein, kernel, directions) {}
  [[nodiscard]] std::string name() const override { return "radon-stein"; }
};

}  // namespace radonflow
