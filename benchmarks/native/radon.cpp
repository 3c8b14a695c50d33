#include "entries.hpp"

namespace {

namespace radon = rf::radon;

/// From a square or a cube, and its dimension.
radon::Grid grid(const Inputs& in) {
  return {in[0].reshaped<Eigen::RowMajor>(), radon::Shape(in.count(1), in[0].rows())};
}

// Inputs: a sinogram's values and directions, and the grid's side.
auto back_projection(decltype(radon::dual)* function) {
  return [=](const Inputs& in) -> Work {
    const radon::Sinogram sinogram{in[0], in[1]};
    return [=, &in] { function(sinogram, radon::Shape(in[1].cols(), in.count(2))); };
  };
}

const bool added = add_entries({
    {"transform",
     [](const Inputs& in) -> Work { return [&, f = grid(in)] { radon::transform(f, in[2]); }; }},
    {"dual", back_projection(radon::dual)},
    {"invert", back_projection(radon::invert)},
    {"even_directions",
     [](const Inputs& in) -> Work {
       return [&] { radon::even_directions(in.count(0), in.count(1)); };
     }},
    {"project", [](const Inputs& in) -> Work { return [&] { radon::project(in[0], in[1]); }; }},
    {"transform_points",
     [](const Inputs& in) -> Work {
       return [&] { radon::transform_points(in[0], in[1], in.number(2)); };
     }},
    {"sobolev_norm",
     [](const Inputs& in) -> Work { return [f = grid(in)] { radon::sobolev_norm(f, 0.5); }; }},
    {"sinogram_norm",
     [](const Inputs& in) -> Work {
       return [f = radon::Sinogram{in[0], in[1]}] { radon::sobolev_norm(f, 0.5); };
     }},
    {"sobolev_distance",
     [](const Inputs& in) -> Work { return [&] { radon::sobolev_distance(in[0], in[1]); }; }},
    {"metric_derivative",
     [](const Inputs& in) -> Work {
       return [&, f = grid(in)] { radon::metric_derivative(f, in[2]); };
     }},
    {"sj2", [](const Inputs& in) -> Work { return [f = grid(in)] { radon::sj2(f); }; }},
    {"particle_metric_derivative",
     [](const Inputs& in) -> Work {
       return [&, weights = in.vector(1)] { radon::particle_metric_derivative(in[0], weights); };
     }},
    {"path_length",
     [](const Inputs& in) -> Work {
       std::vector<rf::Matrix> path;
       for (const auto& step : in[0].rowwise()) {
         path.emplace_back(step.reshaped<Eigen::RowMajor>(step.size() / in.count(1), in.count(1)));
       }
       return [path, weights = in.vector(2)] { radon::path_length(path, weights); };
     }},
    {"length_bounds",
     [](const Inputs& in) -> Work { return [&] { radon::length_bounds(in[0], in[1]); }; }},
});

}  // namespace
