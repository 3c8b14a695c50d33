// Handling sets of evaluated points.
#pragma once

#include <vector>

#include "core/counted_target.hpp"
#include "radonflow/particles.hpp"
#include "radonflow/target.hpp"

namespace radonflow {

/// Equally weighted particles at `points`, with the target's log density and score.
Particles evaluated(const Target& target, Matrix points);

Particles rows_of(const Particles& particles, const std::vector<Index>& rows);
void copy_row(const Particles& from, Index row, Particles& to, Index to_row);
void append(Particles& particles, Particles more);
void append_rows(Matrix& matrix, const MatrixView& rows);

/// Adds to `velocity` the noise that makes a step x + step_size · v a diffusion.
void add_noise(MatrixSpan velocity, double diffusion, double step_size, Random random);

/// Throws, naming the step and the particle, if a log density from a CountedTarget is NaN.
void require_defined(const Particles& particles, Index step);

/// "the point (1.5, −2, …)", for messages.
std::string describe_point(const VectorView& point);

}  // namespace radonflow
