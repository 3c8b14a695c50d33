// A frame mends only d of the d²/2 covariances and of the d³/6 third moments. Near N(0, I), Stein's
// identities give Newton's step for all of them at once. With x centred,
//
//     v_j = ½ Σ_k (δ_jk + E s_j x_k) x_k  +  ⅙ Σ_kl E[s_j q_kl] q_kl,      q_kl = x_k x_l − δ_kl E
//     x_k².
//
// Each is taken where the particles have freedom to spare and it costs no more than a few frames.
#pragma once

#include "radonflow/particles.hpp"

namespace radonflow {

/// Adds that step, damped by 1 + E|s + x|², which bounds the target's curvature.
void add_moment_steps(const Particles& whitened, MatrixSpan velocity);

}  // namespace radonflow
