#include "radonflow/archive.hpp"

#include <cmath>

#include "base/require.hpp"

namespace radonflow {
namespace {

Index whole(const std::string& name, double value) {
  require(std::abs(value) <= 0x1p53 && value == std::floor(value), "the checkpoint's '", name,
          "' is not a whole number");
  return static_cast<Index>(value);
}

}  // namespace

void Archive::operator()(const std::string& name, Matrix& value) {
  if (!restoring()) {
    (*destination_)[prefix_ + name] = value;
    return;
  }
  const auto found = source_->find(prefix_ + name);
  require(found != source_->end(), "the checkpoint has no '", prefix_, name,
          "', so it comes from another kind of run");
  value = found->second;
}

void Archive::operator()(const std::string& name, Vector& value) {
  Matrix column = value;
  (*this)(name, column);
  value = Eigen::Map<Vector>(column.data(), column.size());
}

void Archive::operator()(const std::string& name, IndexVector& value) {
  Vector numbers = value.cast<double>();
  (*this)(name, numbers);
  value = numbers.unaryExpr([&](double number) { return whole(name, number); });
}

void Archive::operator()(const std::string& name, std::vector<double>& value) {
  Vector numbers = Eigen::Map<Vector>(value.data(), std::ssize(value));
  (*this)(name, numbers);
  value.assign(numbers.begin(), numbers.end());
}

void Archive::operator()(const std::string& name, std::string& value) {
  IndexVector bytes(value.size());
  for (Index i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<unsigned char>(value[i]);
  (*this)(name, bytes);
  value.assign(bytes.begin(), bytes.end());
}

void Archive::operator()(const std::string& name, double& value) {
  Vector number = Vector::Constant(1, value);
  (*this)(name, number);
  require(number.size() == 1, "the checkpoint's '", name, "' is not one number");
  value = number[0];
}

void Archive::operator()(const std::string& name, Estimate& value) {
  (*this)(name + "/value", value.value);
  (*this)(name + "/standard_error", value.standard_error);
}

bool Archive::holds(const std::string& name) const {
  const std::string folder = prefix_ + name + "/";
  const auto next = source_->lower_bound(folder);
  return source_->contains(prefix_ + name) ||
         (next != source_->end() && next->first.starts_with(folder));
}

Index Archive::integer(const std::string& name, Index value) {
  auto number = static_cast<double>(value);
  (*this)(name, number);
  return whole(name, number);
}

size_t Archive::list_size(const std::string& name, size_t size) {
  size = integer(name + "/size", static_cast<Index>(size));
  require(!restoring() || size <= source_->size(), "the checkpoint's '", name, "' is cut short");
  return size;
}

}  // namespace radonflow
