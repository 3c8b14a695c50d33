#include "maps/conditional.hpp"

#include <algorithm>
#include <set>

namespace radonflow {
namespace {

using backend::Form;
using backend::Role;

void insert_zeros(Conditional& row, Index place, const std::vector<Index>& inputs) {
  const Index count = std::ssize(inputs);
  row.inputs.insert(row.inputs.begin() + place, inputs.begin(), inputs.end());
  Vector longer(row.coefficients.size() + count);
  longer << row.coefficients.head(place), Vector::Zero(count),
      row.coefficients.tail(row.coefficients.size() - place);
  row.coefficients = std::move(longer);
  Index first = 0;
  for (Form& form : row.forms) form.first = (first += form.count) - form.count;
}

}  // namespace

void Conditional::add_form(Role role, Index argument, const std::vector<Index>& of) {
  const auto next = std::ranges::find_if(forms, [=](const Form& form) { return form.role > role; });
  const Index place = next == forms.end() ? coefficients.size() : next->first;
  forms.insert(next, {role, argument, place, std::ssize(of) + 1});
  std::vector<Index> terms{coordinate};
  terms.insert(terms.end(), of.begin(), of.end());
  insert_zeros(*this, place, terms);
}

double& Conditional::add_input(Role role, Index input) {
  Form& grown = *std::ranges::find(forms, role, &Form::role);
  const Index place = grown.first + grown.count++;
  insert_zeros(*this, place, {input});
  return coefficients[place];
}

Index Conditional::count(Role role) const { return std::ranges::count(forms, role, &Form::role); }

const Form& Conditional::form(Role role, Index argument) const {
  return *std::ranges::find_if(
      forms, [=](const Form& form) { return form.role == role && form.argument == argument; });
}

std::vector<Index> Conditional::inputs_of(Role role) const {
  const Form& own = form(role);
  return {inputs.begin() + own.first + 1, inputs.begin() + own.first + own.count};
}

Vector Conditional::scale_slopes() const {
  const Form& own = form(Role::log_scale);
  return coefficients.segment(own.first + 1, own.count - 1);
}

std::vector<Index> Conditional::parents() const {
  std::set<Index> distinct(inputs.begin(), inputs.end());
  distinct.erase(coordinate);
  return {distinct.begin(), distinct.end()};
}

}  // namespace radonflow
