// Saving and restoring with one function: a type's `persist` names its fields to an Archive, which
// either copies them into a Snapshot or sets them from one.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "radonflow/arrays.hpp"
#include "radonflow/estimate.hpp"

namespace radonflow {

/// Every field is held as a matrix of doubles, under a path such as "solver/chains/points".
using Snapshot = std::map<std::string, Matrix>;

class Archive {
 public:
  static Archive saving_to(Snapshot& snapshot) { return {&snapshot, nullptr, ""}; }
  static Archive restoring_from(const Snapshot& snapshot) { return {nullptr, &snapshot, ""}; }

  [[nodiscard]] bool restoring() const { return source_ != nullptr; }

  void operator()(const std::string& name, Matrix& value);
  void operator()(const std::string& name, Vector& value);
  void operator()(const std::string& name, IndexVector& value);
  void operator()(const std::string& name, std::vector<double>& value);
  void operator()(const std::string& name, std::string& value);
  void operator()(const std::string& name, double& value);
  void operator()(const std::string& name, Estimate& value);

  /// Integers, flags and enumerations. An enumeration goes by its ordinal, so one that must outlast
  /// a revision is stored by name instead.
  template <class T>
  requires std::is_integral_v<T> || std::is_enum_v<T>
  void operator()(const std::string& name, T& value) {
    value = static_cast<T>(integer(name, static_cast<Index>(value)));
  }

  template <class T>
  requires requires(T& value, Archive& archive) { value.persist(archive); }
  void operator()(const std::string& name, T& value) {
    Archive inner{destination_, source_, prefix_ + name + "/"};
    value.persist(inner);
  }

  template <class T>
  void operator()(const std::string& name, std::vector<T>& values) {
    values.resize(list_size(name, values.size()));
    for (size_t i = 0; i < values.size(); ++i) (*this)(name + "/" + std::to_string(i), values[i]);
  }

  template <class T>
  void operator()(const std::string& name, std::optional<T>& value) {
    if (restoring()) value = holds(name) ? std::make_optional<T>() : std::nullopt;
    if (value) (*this)(name, *value);
  }

  /// For a field that older snapshots lack. Restoring from one of those leaves it as it is.
  template <class T>
  void if_present(const std::string& name, T& value) {
    if (!restoring() || holds(name)) (*this)(name, value);
  }

 private:
  Archive(Snapshot* destination, const Snapshot* source, std::string prefix)
      : destination_(destination), source_(source), prefix_(std::move(prefix)) {}

  [[nodiscard]] bool holds(const std::string& name) const;
  Index integer(const std::string& name, Index value);
  size_t list_size(const std::string& name, size_t size);

  Snapshot* destination_;
  const Snapshot* source_;
  std::string prefix_;
};

}  // namespace radonflow
