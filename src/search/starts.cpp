#include "search/starts.hpp"

#include <cmath>

#include "core/checks.hpp"
#include "core/particles.hpp"

namespace radonflow {

Particles find_starts(const Target& target, const Matrix& init, Index count, Random random) {
  constexpr int attempts = 60;
  Particles found, tried;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    Matrix points = init.size() > 0 ? init : target.starting_points(count, random.stream(attempt));
    // The support may be small, or far away, or need every coordinate to have one sign.
    if (attempt >= 4) points *= std::pow(attempt % 2 == 0 ? 2.0 : 0.5, attempt / 4);
    if (attempt >= 4 && attempt % 4 >= 2) points = points.cwiseAbs();
    tried = evaluated(target, std::move(points));
    std::vector<Index> sound;
    for (Index i = 0; i < tried.points.rows(); ++i) {
      if (std::isfinite(tried.log_density[i])) sound.push_back(i);
    }
    if (attempt == 0) found = tried;
    if (!sound.empty()) {
      std::vector<Index> rows(count);
      const Index total = std::ssize(sound);
      for (Index c = 0; c < count; ++c) rows[c] = sound[c * total / count];
      return rows_of(tried, rows);
    }
    if (init.size() > 0) break;
  }
  require_defined(found, 0);
  throw std::invalid_argument(
      text("the density is zero at every starting point, such as ",
           describe_point(found.points.row(0).transpose()),
           ". Pass init with points inside the support, or declare bounds"));
}

}  // namespace radonflow
