// The most arithmetic that the machine can do: multiply-adds that never leave the registers.
#include <thread>

#include "entries.hpp"

namespace {

constexpr int chains = 12;  // enough to hide their latency

template <int lanes>
[[gnu::always_inline]] inline void multiply_add(rf::Index count) {
  using Vector [[gnu::vector_size(8 * lanes)]] = double;
  Vector sums[chains];
  for (int k = 0; k < chains; ++k) sums[k] = Vector{} + static_cast<double>(count + k);
  for (rf::Index left = count / chains / lanes; left > 0; --left) {
#pragma GCC unroll 12
    for (Vector& sum : sums) sum = sum * 0.999 + 0.001;
  }
  for (const Vector& sum : sums) [[maybe_unused]] const volatile Vector kept = sum;
}

#ifdef __x86_64__
[[gnu::target("avx512f")]] void with_avx512(rf::Index count) { multiply_add<8>(count); }
[[gnu::target("avx2,fma")]] void with_avx2(rf::Index count) { multiply_add<4>(count); }
#endif

void with_the_widest(rf::Index count) {
#ifdef __x86_64__
  if (rf::instruction_sets().back() == "avx512") return with_avx512(count);
  if (rf::instruction_sets().back() == "avx2") return with_avx2(count);
#endif
  multiply_add<2>(count);
}

// Input: how many multiply-adds each core does.
Work on_every_core(const Inputs& in) {
  return [&] {
    std::vector<std::thread> threads(rf::thread_count());
    for (std::thread& thread : threads) thread = std::thread(with_the_widest, in.count(0));
    for (std::thread& thread : threads) thread.join();
  };
}

const bool added = add_entries({{"multiply_adds", on_every_core}});

}  // namespace
