#include "maps/graph.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "backend/threads.hpp"
#include "core/particles.hpp"
#include "core/statistics.hpp"

namespace radonflow {
namespace {

// A coordinate whose conditional is as far from Gaussian as can be waits as if it had this many
// times its neighbours.
constexpr double longest_wait = 30;
constexpr double rounding = 1e-7;

/// One point can hide a bend by symmetry, so in few dimensions there are more.
Index base_count(Index dim) { return std::clamp<Index>(64 / dim, 1, 4); }

struct Edge {
  double strength = 0;  ///< about a partial correlation
  double bend = 0;      ///< from 0 to 1: how unevenly the other's score answers to this coordinate
};

struct Vertex {
  std::unordered_map<Index, Edge> edges;
  double own_bend = 0, wait = 0;
  double stiffness = 0;  ///< the root of its curvature

  /// A bend counts only while a neighbour that shares it remains. Otherwise it has been explained.
  void update_wait() {
    double shared = 0;
    for (auto edge = edges.begin(); edge != edges.end() && shared < own_bend; ++edge)
      shared = std::max(shared, edge->second.bend);
    wait = 1 + longest_wait * std::pow(std::min(shared, own_bend), 2);
  }
};

/// Partial correlations below this add little to the misfit, even if every coordinate has one.
double weakest_edge(Index dim) { return 0.03 / std::sqrt(dim); }

std::vector<Index> strongest(const std::unordered_map<Index, Edge>& edges, Index most) {
  std::vector<std::pair<double, Index>> ranked;
  ranked.reserve(edges.size());
  for (const auto& [other, edge] : edges) ranked.emplace_back(-edge.strength, other);
  std::ranges::sort(ranked);
  std::vector<Index> chosen;
  for (Index k = 0; k < std::min(most, std::ssize(ranked)); ++k) chosen.push_back(ranked[k].second);
  return chosen;
}

/// From the scores at the bases, and with coordinate j moved up and down from each.
Vertex vertex_of(Index j, const Matrix& at_bases, const Particles& moved, Index first, double step,
                 const Vector& score_spreads, Index most_edges) {
  const Index dim = at_bases.cols();
  Eigen::ArrayXd change = Eigen::ArrayXd::Zero(dim), uneven = change;
  for (Index base = 0; base < at_bases.rows(); ++base) {
    const Index row = first + 2 * base;
    if (!moved.log_density.segment(row, 2).allFinite()) continue;
    const auto up = (moved.scores.row(row) - at_bases.row(base)).transpose().array();
    const auto down = (moved.scores.row(row + 1) - at_bases.row(base)).transpose().array();
    change += up.abs() + down.abs();
    uneven += (up + down).abs();
  }
  const Eigen::ArrayXd strengths = change / score_spreads.array();  // only to rank them
  std::vector<Index> others;
  for (Index i = 0; i < dim; ++i) {
    if (i != j && strengths[i] > rounding * strengths[j]) others.push_back(i);
  }
  const auto kept = others.begin() + std::min(most_edges, std::ssize(others));
  std::ranges::nth_element(others, kept, std::greater(), [&](Index i) { return strengths[i]; });
  Vertex vertex;
  for (auto i = others.begin(); i != kept; ++i)
    vertex.edges[*i] = {change[*i] / step, uneven[*i] / change[*i]};
  vertex.own_bend = change[j] > 0 ? uneven[j] / change[j] : 1;
  vertex.stiffness = std::sqrt(change[j] / step) + 1e-150;
  return vertex;
}

std::vector<Vertex> probe(const Target& target, const Particles& draws, Index most_edges) {
  const Index dim = target.dim(), bases = base_count(dim), batch = 64;
  const Vector steps = column_variances(draws.points).cwiseSqrt();
  const Vector score_spreads = column_variances(draws.scores).cwiseSqrt().array() + 1e-150;
  std::vector<Index> rows;
  for (Index base = 0; base < bases; ++base) rows.push_back(base);
  const Particles starts = rows_of(draws, rows);

  std::vector<Vertex> vertices(dim);
  for (Index left = 0; left < dim; left += batch) {
    const Index width = std::min(batch, dim - left);
    Matrix points(2 * bases * width, dim);
    for (Index row = 0; row < points.rows(); ++row) {
      const Index j = left + row / (2 * bases);
      points.row(row) = starts.points.row(row / 2 % bases);
      points(row, j) += row % 2 == 0 ? steps[j] : -steps[j];
    }
    const Particles moved = evaluated(target, std::move(points));
    backend::parallel_for(width, [&](Index k) {
      vertices[left + k] = vertex_of(left + k, starts.scores, moved, 2 * bases * k, steps[left + k],
                                     score_spreads, most_edges);
    });
  }
  for (Vertex& vertex : vertices) {
    for (auto& [i, edge] : vertex.edges)
      edge.strength = std::min(1.0, edge.strength / (vertex.stiffness * vertices[i].stiffness));
    std::erase_if(vertex.edges,
                  [&](const auto& entry) { return !(entry.second.strength > weakest_edge(dim)); });
  }
  for (Index j = 0; j < dim; ++j) {
    for (const auto& [i, edge] : vertices[j].edges) {
      Edge& back =
          vertices[i].edges.try_emplace(j, Edge{0, 1}).first->second;  // its bend is unknown
      back.strength = std::max(back.strength, edge.strength);
    }
  }
  return vertices;
}

/// Eliminating a coordinate ties each pair of its parents by the product of their strengths.
void tie_parents(std::vector<Vertex>& vertices, const Family& family) {
  const auto& edges = vertices[family.child].edges;
  std::vector<double> strengths;
  for (const Index parent : family.parents) strengths.push_back(edges.at(parent).strength);
  for (size_t a = 0; a < strengths.size(); ++a) {
    for (size_t b = 0; b < strengths.size(); ++b) {
      // Many weak ties add up, and eliminations strengthen them.
      const double strength = std::sqrt(strengths[a] * strengths[b]) / 2;
      if (a == b || strength < weakest_edge(std::ssize(vertices))) continue;
      Edge& edge = vertices[family.parents[a]].edges[family.parents[b]];
      edge.strength = std::max(edge.strength, strength);
    }
  }
}

}  // namespace

Index graph_cost(Index dim) { return 2 * base_count(dim) * dim; }

std::vector<Family> find_families(const Target& target, const Particles& draws,
                                  Index most_parents) {
  std::vector<Vertex> vertices = probe(target, draws, most_parents);
  Vector keys(target.dim()), ties(target.dim());  // a hub outlasts even the last of its leaves
  for (Index j = 0; j < ties.size(); ++j) ties[j] = 1 + std::log1p(vertices[j].edges.size());
  const auto update_key = [&](Index j) {
    vertices[j].update_wait();
    keys[j] = vertices[j].wait * (ties[j] + vertices[j].edges.size());
  };
  for (Index j = 0; j < keys.size(); ++j) update_key(j);

  std::vector<Family> families;
  while (std::ssize(families) < target.dim()) {
    backend::check_interrupt();
    Index child = 0;
    keys.reverse().minCoeff(&child);  // models tend to declare parents first
    child = keys.size() - 1 - child;
    families.push_back({child, strongest(vertices[child].edges, most_parents)});
    tie_parents(vertices, families.back());
    for (const auto& [other, edge] : vertices[child].edges) {
      vertices[other].edges.erase(child);
      update_key(other);
    }
    vertices[child] = {};
    keys[child] = HUGE_VAL;
  }
  return families;
}

}  // namespace radonflow
