// Samples a ring of radius 3 and width 0.5, given as a C++ function of one point.
#include <iostream>
#include <radonflow/radonflow.hpp>

namespace rf = radonflow;

int main() {
  const rf::FunctionTarget ring(2, [](const rf::VectorView& x, rf::VectorSpan score) {
    const double offset = (x.norm() - 3) / 0.5;
    score = -offset / 0.5 * x.normalized();
    return -offset * offset / 2;
  });

  const rf::Result fit = rf::sample(ring, {.n_particles = 512, .seed = 1});
  std::cout << fit.method << ", " << fit.n_gradients << " gradients: " << fit.message << '\n'
            << "mean radius " << fit.points.rowwise().norm().mean() << " (exactly 3.0833)\n";
  return fit.converged() ? 0 : 1;
}
