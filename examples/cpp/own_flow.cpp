// A flow of your own, in the library's run loop: the score, less the gradient of the log of a
// kernel density estimate. It settles where the smoothed particles match the target, so on N(0, 1)
// their variance is 1 − b².
#include <cmath>
#include <iostream>
#include <radonflow/radonflow.hpp>

namespace rf = radonflow;

class SmoothedFlow final : public rf::Flow {
 public:
  [[nodiscard]] std::string name() const override { return "smoothed"; }

  void velocity(const rf::Particles& particles, rf::FlowStep /*step*/,
                rf::MatrixSpan velocity) override {
    const rf::PointSet x(particles.points);
    const rf::Field rho = rf::kernel_field(rf::GaussianKernel(0.5), x, x, particles.weights);
    velocity = particles.scores - rho.values.cwiseInverse().asDiagonal() * rho.gradients;
  }
};

int main() {
  const rf::targets::Gaussian target(rf::Vector::Zero(1), 1.0);
  const rf::Result fit = rf::sample(target, {.n_particles = 400,
                                             .method = std::make_shared<SmoothedFlow>(),
                                             .step_size = 0.1,
                                             .steps = 300});
  const double variance = fit.points.squaredNorm() / 400;
  std::cout << fit.method << ": variance " << variance << '\n';
  return std::abs(variance - 0.75) < 0.02 ? 0 : 1;
}
