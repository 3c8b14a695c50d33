#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>

#include "bindings.hpp"
#include "radonflow/solver.hpp"

namespace radonflow::python {

void bind_solvers(nb::module_& module) {
  nb::enum_<Status>(module, "Status")
      .value("running", Status::running)
      .value("converged", Status::converged)
      .value("not_converged", Status::not_converged)
      .value("completed", Status::completed)
      .value("interrupted", Status::interrupted);

  constexpr auto copy = nb::rv_policy::copy;  // the next step overwrites the arrays
  nb::class_<Frame>(module, "Frame")
      .def_ro("step", &Frame::step)
      .def_ro("points", &Frame::points)
      .def_ro("weights", &Frame::weights);
  nb::class_<State>(module, "State")
      .def_ro("trajectory", &State::trajectory, copy)
      .def_ro("points", &State::points, copy)
      .def_ro("weights", &State::weights, copy)
      .def_ro("log_density", &State::log_density, copy)
      .def_ro("indices", &State::indices, copy)
      .def_ro("status", &State::status)
      .def_ro("method", &State::method)
      .def_ro("message", &State::message)
      .def_ro("steps", &State::steps)
      .def_ro("n_gradients", &State::n_gradients)
      .def_prop_ro("log_evidence",
                   [](const State& state) -> std::optional<std::pair<double, double>> {
                     if (!state.log_evidence) return {};
                     return {{state.log_evidence->value, state.log_evidence->standard_error}};
                   })
      .def_ro("accuracy", &State::accuracy, copy)
      .def_ro("shared_error", &State::shared_error)
      .def_ro("history", &State::history)
      .def_static("stored_in", [](const Snapshot& snapshot) {
        State state;
        Archive archive = Archive::restoring_from(snapshot);
        state.persist(archive);
        return state;
      });

  nb::class_<Run>(module, "Run")
      .def_prop_ro("state", &Run::state)
      .def("keep_trajectory", &Run::keep_trajectory)
      .def("advance", &Run::advance, native_work{})
      .def("snapshot", &Run::snapshot, native_work{})
      .def("restore", &Run::restore, native_work{});
}

}  // namespace radonflow::python
