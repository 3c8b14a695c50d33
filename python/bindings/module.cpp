#include <nanobind/stl/string_view.h>

#include <chrono>

#include "bindings.hpp"

void radonflow::python::raise_pending_signal() {
  using Clock = std::chrono::steady_clock;
  thread_local Clock::time_point next_look;
  if (Clock::now() < next_look) return;
  const nb::gil_scoped_acquire acquire;
  next_look = Clock::now() + std::chrono::milliseconds(50);
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

NB_MODULE(_core, module) {
  using namespace radonflow;
  // A user's function that refers to its own target makes a cycle, which lasts until exit.
  nanobind::set_leak_warnings(false);
  module.def("set_thread_limit", &set_thread_limit);
  module.def("thread_count", &thread_count);
  module.def("instruction_sets", &instruction_sets);
  module.def("set_instruction_set", &set_instruction_set);

  python::bind_kernels(module);

  python::bind_targets(module);
  python::bind_models(module);
  python::bind_tables(module);

  python::bind_transport(module);
  python::bind_radon(module);
  python::bind_study(module);

  python::bind_solvers(module);
  python::bind_measures(module);

  python::bind_compression(module);

  python::bind_sampling(module);
  python::bind_pair_flows(module);
}
