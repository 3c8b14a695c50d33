#include "backend/dispatch.hpp"

#include <algorithm>
#include <atomic>

#include "base/require.hpp"
#include "radonflow/execution.hpp"

namespace radonflow {
namespace {

std::atomic<backend::InstructionSet>& active() {
  static std::atomic set = static_cast<backend::InstructionSet>(instruction_sets().size() - 1);
  return set;
}

}  // namespace

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names{"baseline"};
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return names;
  names.emplace_back("avx2");
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) {
    names.emplace_back("avx512");
  }
#endif
  return names;
}

void set_instruction_set(std::string_view name) {
  const auto names = instruction_sets();
  const auto found = std::find(names.begin(), names.end(), name);
  require(found != names.end(), "instruction set '", name, "' is not available on this processor");
  active() = static_cast<backend::InstructionSet>(found - names.begin());
}

backend::InstructionSet backend::active_instruction_set() { return active(); }

}  // namespace radonflow
