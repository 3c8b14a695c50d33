#include "radonflow/tables.hpp"

#include "bindings.hpp"

namespace radonflow::python {

void bind_tables(nb::module_& module) { module.def("summary", &summary, native_work{}); }

}  // namespace radonflow::python
