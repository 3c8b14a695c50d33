#include "backend/dispatch.hpp"
#include "backend/map_loops.hpp"
#include "backend/simd/elementary.hpp"
#include "backend/simd/partial.hpp"

namespace radonflow::backend {
namespace {

Lanes magnitude(Lanes x) { return max(-x, x); }
Lanes root(Lanes x) { return x * inverse_sqrt(x); }
Lanes bounded_exp(Lanes x) { return exp(max(broadcast(-300), min(broadcast(300), x))); }

Lanes asinh(Lanes x) {
  const Lanes size = log(min(broadcast(1e150), magnitude(x) + root(1 + x * x)));
  return x < 0 ? -size : x >= 0 ? size : x;
}

struct Gate {
  Lanes open, bump, softplus;
  Lanes pull;  // ∂/∂r of the log density

  void set(Lanes r) {
    const Lanes half = bounded_exp(-magnitude(r) / 2), sum = 1 + half * half;
    bump = half / sum;
    open = r < 0 ? half * bump : 1 - half * bump;
    softplus = max(Lanes{}, r) + log(sum);
    pull = Lanes{};
  }
};

template <class Coordinate>
Lanes form_at(const Index* inputs, const double* coefficients, Index terms, const Coordinate& x) {
  Lanes even = broadcast(coefficients[0]), odd{};  // two sums hide the latency of one
  Index k = 1;
  for (; k + 1 < terms; k += 2) {
    odd += coefficients[k] * x(inputs[k]);
    even += coefficients[k + 1] * x(inputs[k + 1]);
  }
  if (k < terms) odd += coefficients[k] * x(inputs[k]);
  return even + odd;
}

void form_values(const Index* inputs, const double* coefficients, Index terms, const double* points,
                 Index stride, Index count, double* values) {
  for_each_vector(count, [&](auto get, auto put) {
    put(values,
        form_at(inputs, coefficients, terms, [&](Index j) { return get(points + j * stride); }));
  });
}

// With a the score of x, once the coordinates that depend on it are held at their y, each parent's
// score gains a ∂x/∂parent + ∂l/∂parent.
template <bool to_target>
void conditional(const ConditionalView& row, PointColumns at) {
  for_each_vector(at.count, [&](auto get, auto put) {
    const auto x = [&](Index j) { return get(at.points + j * at.stride); };
    Gate gates[ConditionalView::most_gates];
    Lanes values[ConditionalView::most_forms], mean{}, scaled_mean{}, log_scale{};
    for (Index f = 0; f < row.form_count; ++f) {
      const auto [role, argument, first, count] = row.forms[f];
      const Lanes value = values[f] =
          form_at(row.inputs + first, row.coefficients + first, count, x);
      switch (role) {
        case Role::gate:
          gates[argument].set(value);
          break;
        case Role::log_scale:
          log_scale += value;
          break;
        case Role::softplus:
          log_scale += value * gates[argument].softplus;
          break;
        case Role::mean:
          mean += value;
          break;
        case Role::scaled_mean:
          scaled_mean += value;
          break;
        case Role::gated_mean:
          mean += value * gates[argument].open;
          break;
        case Role::bump_mean:
          mean += value * gates[argument].bump;
          break;
        case Role::mean_by_parent:
          mean += value * x(argument);
          break;
      }
    }
    log_scale = max(broadcast(-300), min(broadcast(300), log_scale));
    const Lanes scale = exp(log_scale), given = x(row.coordinate);
    const Lanes offset = to_target ? scale * (given + scaled_mean) : given - mean;
    put(at.points + row.coordinate * at.stride,
        to_target ? mean + offset : offset / scale - scaled_mean);
    constexpr double sign = to_target ? -1 : 1;
    if (at.log_density != nullptr) put(at.log_density, get(at.log_density) + sign * log_scale);
    if (at.scores == nullptr) return;

    const auto add_to_score = [&](Index j, Lanes change) {
      put(at.scores + j * at.stride, get(at.scores + j * at.stride) + change);
    };
    double* own = at.scores + row.coordinate * at.stride;
    const Lanes a = to_target ? get(own) / scale : get(own);
    put(own, to_target ? a : a * scale);
    const Lanes by_mean = sign * a, by_log_scale = by_mean * offset + sign;
    for (Index f = row.form_count - 1; f >= 0; --f) {
      const auto [role, argument, first, count] = row.forms[f];
      Lanes pull = by_mean;
      switch (role) {
        case Role::gate:
          pull = gates[argument].pull;
          break;
        case Role::log_scale:
          pull = by_log_scale;
          break;
        case Role::softplus:
          pull = by_log_scale * gates[argument].softplus;
          gates[argument].pull += by_log_scale * values[f] * gates[argument].open;
          break;
        case Role::mean:
          break;
        case Role::scaled_mean:
          pull *= scale;
          break;
        case Role::gated_mean:
          pull *= gates[argument].open;
          gates[argument].pull += by_mean * values[f] * gates[argument].bump * gates[argument].bump;
          break;
        case Role::bump_mean:
          pull *= gates[argument].bump;
          gates[argument].pull += pull * values[f] * (0.5 - gates[argument].open);
          break;
        case Role::mean_by_parent:
          pull *= x(argument);
          add_to_score(argument, by_mean * values[f]);
          break;
      }
      for (Index k = first + 1; k < first + count; ++k)
        add_to_score(row.inputs[k], row.coefficients[k] * pull);
    }
  });
}

template <bool to_target>
void tail(const TailShape& shape, Index coordinate, PointColumns at) {
  const double alpha = (shape.right + shape.left) / 2, beta = (shape.right - shape.left) / 2;
  const double powers = shape.left * shape.right;
  const auto sinh = [](Lanes v) {
    const Lanes growth = bounded_exp(v);
    return (growth - 1 / growth) / 2;
  };
  for_each_vector(at.count, [&](auto get, auto put) {
    double* place = at.points + coordinate * at.stride;
    Lanes inner, h, outer;  // rate · z, its asinh, and (y − shift) / scale
    if constexpr (to_target) {
      inner = shape.rate * get(place);
      h = asinh(inner);
      outer = sinh(shape.skew + alpha * h + beta * root(1 + h * h));
      put(place, shape.shift + shape.scale * outer);
    } else {
      outer = (get(place) - shape.shift) * (1 / shape.scale);
      const Lanes w = asinh(outer) - shape.skew;
      h = (alpha * w - beta * root(w * w + powers)) * (1 / powers);
      inner = sinh(h);
      put(place, inner * (1 / shape.rate));
    }
    if (at.scores == nullptr && at.log_density == nullptr) return;

    const Lanes per_q = inverse_sqrt(1 + h * h), power = alpha + beta * h * per_q;
    const Lanes per_inner = inverse_sqrt(1 + inner * inner), cosh = root(1 + outer * outer);
    const Lanes slope = shape.scale * shape.rate * cosh * power * per_inner;  // dy/dz
    if (at.log_density != nullptr)
      put(at.log_density, get(at.log_density) + (to_target ? -log(slope) : log(slope)));
    if (at.scores == nullptr) return;
    const Lanes bend =  // d/dz of log slope
        shape.rate * per_inner *
        (outer / cosh * power + beta * per_q * per_q * per_q / power - inner * per_inner);
    double* score = at.scores + coordinate * at.stride;
    put(score, to_target ? (get(score) - bend) / slope : get(score) * slope + bend);
  });
}

}  // namespace

RADONFLOW_PROVIDE(MapLoops, conditional<true>, conditional<false>, tail<true>, tail<false>,
                  form_values)

}  // namespace radonflow::backend
