#include "radonflow/tables.hpp"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>

#include "bindings.hpp"

namespace radonflow::python {

void bind_tables(nb::module_& module) {
  using Bytes = nb::ndarray<const std::uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
  module.def("utf8_of", [](const nb::str& text) {  // with no copy, where the text is ASCII
    const auto bytes = nb::cast<std::string_view>(text);
    return nb::ndarray<nb::numpy, const std::uint8_t, nb::ndim<1>>(bytes.data(), {bytes.size()},
                                                                   text);
  });
  nb::class_<RowFormat>(module, "RowFormat")
      .def(nb::init<std::string, char, Index, std::vector<Index>, bool>());
  nb::class_<TextTable>(module, "TextTable")
      .def(
          "__init__",
          [](TextTable* self, const Bytes& data) {
            const NativeWork work;
            new (self) TextTable({reinterpret_cast<const char*>(data.data()), data.size()});
          },
          nb::arg("data").noconvert(), nb::keep_alive<1, 2>())
      .def("__len__", [](const TextTable& self) { return self.offsets().size(); })
      .def("offset_of", [](const TextTable& self, Index line) { return self.offsets().at(line); })
      .def("number_of", &TextTable::number_of)
      .def("text_of", &TextTable::text_of)
      .def(
          "read",
          [](const TextTable& self, Index first, const RowFormat& format, MatrixSpan values) {
            const auto [rows, refusals] = self.read(first, format, values);
            std::vector<std::pair<Index, Index>> places;
            places.reserve(refusals.size());
            for (const auto& [line, column] : refusals) places.emplace_back(line, column);
            return std::pair(rows, std::move(places));
          },
          native_work{});
  module.def("format_rows", [](const MatrixView& values, char separator) {
    const std::string text = [&] {
      const NativeWork work;
      return format_rows(values, separator);
    }();
    return nb::bytes(text.data(), text.size());
  });
  module.def("summary", &summary, native_work{});
}

}  // namespace radonflow::python
