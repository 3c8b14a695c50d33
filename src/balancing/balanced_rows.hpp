// A quick choice of rows whose marginals match a sample's.
#pragma once

#include "balancing/joint_law.hpp"

namespace radonflow {

/// n distinct rows, ascending, that match the mean, variance and distribution function of each
/// column, and of a few mixtures of the columns. Empty `weights` are equal. Rows with negative
/// ones, as control variates give, count in what is matched but are never chosen. Columns that are
/// constant or not finite are ignored. Time and memory are linear in the size of `columns`.
/// A `joint` law is matched too, and then chance settles its outermost rows.
IndexVector balanced_rows(const MatrixView& columns, const VectorView& weights, Index n,
                          Random random, const balancing::JointLaw& joint = {});

/// The same from the first n rows, of which it replaces only as many as do much harm, and none
/// of the outermost. `weights` sum to 1, and those of `joint` are 0 for these rows. In the whitened
/// coordinates `even`, if any, these rows are right already, and are to stay so.
IndexVector mended_rows(const MatrixView& columns, const VectorView& weights, Index n,
                        Random random, const balancing::JointLaw& joint, const MatrixView& even);

}  // namespace radonflow
