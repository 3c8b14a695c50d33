// How work runs: on how many threads, with which vector instructions, and how it is interrupted.
// The same seed, build and instruction set give the same bits at any thread count.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace radonflow {

/// Limits the threads of every later call from this thread, and returns the previous limit.
/// Zero, the default, means every core that the process may run on.
int set_thread_limit(int threads);

/// The number of threads that a call from this thread would use.
int thread_count();

/// Sets a function that long calls from this thread invoke often, and that stops them by throwing.
/// Returns the previous one.
using InterruptCheck = void (*)();
InterruptCheck set_interrupt_check(InterruptCheck check);

/// The instruction sets that this build and processor share, slowest first. The last is the
/// default.
std::vector<std::string> instruction_sets();

/// Chooses one of `instruction_sets()` for the whole process. Call it while no work is running.
void set_instruction_set(std::string_view name);

}  // namespace radonflow
