// The formula of each kernel, written once for any number type that has the functions of
// simd/elementary.hpp.
//
// A kernel is φ(u) with u = r²/b². With D = 2 d/du, its gradient in x is Dφ · (x − y)/b².
#pragma once

#include <cstddef>

namespace radonflow::backend {

/// A kernel as plain numbers.
struct Profile {
  enum class Form { gaussian, laplace, distance, matern_3_2, matern_5_2, imq_half, imq, mixture };

  Form form;
  double inverse_b2;
  double beta;
  /// A mixture is Σ_l weights[l] exp(−rates[l] u/2), with rates ascending.
  const double *rates, *weights;
  std::ptrdiff_t terms;
};

/// φ, Dφ, D²φ and u D³φ. Rough kernels leave out the last two. One that is infinite at u = 0 has a
/// finite stand-in there. The compiler drops those that a caller does not read.
template <class Real>
struct Derivatives {
  Real value, first, second{}, u_third{};
};

template <Profile::Form form, class Real>
[[gnu::always_inline]] inline Derivatives<Real> derivatives(const Profile& profile, Real r2) {
  using Form = Profile::Form;
  const Real u = r2 * profile.inverse_b2;
  if constexpr (form == Form::gaussian) {
    const Real k = exp_of_product(-0.5 * profile.inverse_b2, r2);
    return {k, -k, k, -u * k};
  } else if constexpr (form == Form::laplace) {
    const Real inverse = inverse_sqrt(u);
    const Real k = exp_of_product(-1, u * inverse);
    return {k, -k * inverse};
  } else if constexpr (form == Form::distance) {
    const Real inverse = inverse_sqrt(u);
    return {-u * inverse, -inverse};
  } else if constexpr (form == Form::matern_3_2) {
    const Real inverse = inverse_sqrt(3 * u);
    const Real a = 3 * u * inverse;
    const Real decay = exp_of_product(-1, a);
    return {(1 + a) * decay, -3 * decay, 9 * decay * inverse, -9 * (1 + a) * decay * inverse};
  } else if constexpr (form == Form::matern_5_2) {
    const Real a = 5 * u * inverse_sqrt(5 * u);
    const Real decay = exp_of_product(-1, a);
    return {(1 + a + 5.0 / 3 * u) * decay, -5.0 / 3 * (1 + a) * decay, 25.0 / 3 * decay,
            -25.0 / 3 * a * decay};
  } else if constexpr (form == Form::imq_half || form == Form::imq) {
    const double beta = profile.beta;
    const Real root = inverse_sqrt(1 + u);
    const Real inverse = root * root;
    const Real k = form == Form::imq_half ? root : exp_of_product(-beta, log(1 + u));
    const Real first = -2 * beta * k * inverse;
    const Real second = -2 * (beta + 1) * first * inverse;
    return {k, first, second, -2 * (beta + 2) * second * (u * inverse)};
  } else {
    Derivatives<Real> sum{};
    const double nearest = smallest(u);
    for (std::ptrdiff_t l = 0; l < profile.terms && profile.rates[l] * nearest < 120; ++l) {
      const double rate = profile.rates[l];
      const Real term = profile.weights[l] * exp_of_product(-0.5 * rate, u);
      sum.value += term;
      sum.first -= rate * term;
      sum.second += rate * (rate * term);
      sum.u_third -= (rate * u) * (rate * (rate * term));
    }
    return sum;
  }
}

/// What the Stein kernel needs of a pair, with z = x − y.
template <class Real>
struct SteinPair {
  Real r2;
  Real scores;      ///< s(x)·s(y)
  Real divergence;  ///< z·(s(x) − s(y)) + d
};

template <class Real>
Real stein_kernel(const Derivatives<Real>& phi, const SteinPair<Real>& pair, double inverse_b2) {
  const Real u = pair.r2 * inverse_b2;
  return phi.value * pair.scores - inverse_b2 * (phi.first * pair.divergence + u * phi.second);
}

/// The factor of z in the Stein kernel's gradient in x, at fixed scores.
template <class Real>
Real stein_slope(const Derivatives<Real>& phi, const SteinPair<Real>& pair, double inverse_b2) {
  const Real curvature = phi.second * (pair.divergence + 2) + phi.u_third;
  return inverse_b2 * (phi.first * pair.scores - inverse_b2 * curvature);
}

}  // namespace radonflow::backend
