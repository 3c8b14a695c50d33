#include "backend/dispatch.hpp"
#include "backend/leap_loops.hpp"
#include "backend/simd/partial.hpp"

namespace radonflow::backend {
namespace {

void kick_and_turn(double* z, const double* s, double* p, Index dim, double size, double cosine,
                   double sine) {
  for_each_vector(dim, [=](auto get, auto put) {
    const Lanes place = get(z), momentum = get(p) + size * (get(s) + place);
    put(z, cosine * place + sine * momentum);
    put(p, cosine * momentum - sine * place);
  });
}

double kick(const double* z, const double* s, double* p, Index dim, double size) {
  Lanes squares{};
  for_each_vector(dim, [&](auto get, auto put) {
    const Lanes momentum = get(p) + size * (get(s) + get(z));
    put(p, momentum);
    squares += momentum * momentum;
  });
  return sum(squares);
}

}  // namespace

RADONFLOW_PROVIDE(LeapLoops, kick_and_turn, kick)

}  // namespace radonflow::backend
