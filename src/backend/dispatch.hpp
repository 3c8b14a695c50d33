// Run-time choice of vector instructions. A group of inner loops is a struct of function pointers
// that take plain pointers and sizes. A file in simd/ fills it once for each instruction set with
// RADONFLOW_PROVIDE, and callers get the active one from `vectorised<Loops>()`.
#pragma once

namespace radonflow::backend {

enum class InstructionSet { baseline, avx2, avx512 };

InstructionSet active_instruction_set();

template <class Loops, InstructionSet>
[[gnu::visibility("default")]] const Loops& loops_for();

template <class Loops>
const Loops& vectorised() {
#ifdef __x86_64__
  const InstructionSet active = active_instruction_set();
  if (active == InstructionSet::avx512) return loops_for<Loops, InstructionSet::avx512>();
  if (active == InstructionSet::avx2) return loops_for<Loops, InstructionSet::avx2>();
#endif
  return loops_for<Loops, InstructionSet::baseline>();
}

}  // namespace radonflow::backend

#define RADONFLOW_PROVIDE(Loops, ...)                             \
  template <>                                                     \
  [[gnu::visibility("default")]] const Loops&                     \
  loops_for<Loops, InstructionSet::RADONFLOW_INSTRUCTION_SET>() { \
    static constexpr Loops loops{__VA_ARGS__};                    \
    return loops;                                                 \
  }
