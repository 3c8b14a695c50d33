// What the binding files share. Python checks types and passes C-ordered float64 arrays.
#pragma once

#include <nanobind/eigen/dense.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "radonflow/execution.hpp"

namespace radonflow::python {

namespace nb = nanobind;

/// Raises Python's pending signal, such as Ctrl-C, looking at most every few milliseconds.
void raise_pending_signal();

/// While it lives, other Python threads run and Ctrl-C interrupts native work.
class NativeWork {
 public:
  NativeWork() : previous_(set_interrupt_check(raise_pending_signal)) {}
  ~NativeWork() { set_interrupt_check(previous_); }

 private:
  nb::gil_scoped_release release_;
  InterruptCheck previous_;
};

/// Pass `native_work{}` to `def` for every function that computes.
using native_work = nb::call_guard<NativeWork>;

void bind_kernels(nb::module_& module);
void bind_measures(nb::module_& module);

void bind_targets(nb::module_& module);
void bind_models(nb::module_& module);
void bind_tables(nb::module_& module);

void bind_transport(nb::module_& module);
void bind_radon(nb::module_& module);
void bind_study(nb::module_& module);

void bind_solvers(nb::module_& module);

void bind_compression(nb::module_& module);

void bind_sampling(nb::module_& module);
void bind_pair_flows(nb::module_& module);

}  // namespace radonflow::python
