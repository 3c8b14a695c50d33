// n² times the squared MMD between the chosen rows and a pool. It keeps the witness
// f(x) = Σ_chosen k(x, x_i) − n ∫k(x, y) dπ(y) at every candidate, so that replacing a by b changes
// the mismatch by 2 (f(b) − f(a) + k(a, a) − k(a, b)).
#pragma once

#include "balancing/exchange.hpp"
#include "quantize/pool_kernel.hpp"

namespace radonflow::compression {

using balancing::Costs;

class KernelMismatch final : public balancing::Mismatch {
 public:
  /// `line` holds rows of the pool. The mismatch is scaled so that of n independent draws is about
  /// n.
  KernelMismatch(std::shared_ptr<const PoolKernel> pool, IndexVector line, Index n);

  void add_leaving_costs(Index first, Costs& costs) override;
  void add_entering_costs(Index leaving, Index first, Costs& costs) override;
  void exchange(Index leaving, Index entering) override;

 private:
  std::shared_ptr<const PoolKernel> pool_;
  IndexVector line_;
  Vector witness_, without_leaving_;  // by row of the pool
  double factor_;
};

}  // namespace radonflow::compression
