// The network simplex method for transport, in whole numbers, so that it needs no tolerance.
//
// Its basis is a tree over the sources, the sinks and an artificial root. Each edge carries mass
// from a source to a sink and has the reduced cost c_ij − u_i − v_j = 0. The tree is kept strongly
// feasible (Cunningham, 1976): every edge without mass points to the root, which rules out cycling.
//
// Where sinks far outnumber sources, nearly all are leaves. Such a leaf then stays out of the
// ring of nodes and reads its potential off its parent's, so that a pivot need not visit it.
#pragma once

#include <span>

#include "transport/problem.hpp"

namespace radonflow::transport {

class Simplex {
 public:
  using Node = std::int32_t;  // the sources come first, then the sinks, then the root
  using Cost = std::int64_t;

  struct Arc {
    Node source, sink;
    Cost cost;
  };

  struct Move {
    Index source, sink;  // each counted from zero
    Mass mass;
  };

  /// Starts with all mass passing through the root, at a cost of `detour` more than u_i + v_j.
  /// That must exceed every reduced cost.
  Simplex(std::span<const Mass> supplies, std::span<const Mass> demands, const Vector& u,
          const Vector& v, Cost detour);

  /// Pivots until none of `arcs` has a negative reduced cost.
  void optimise(std::span<const Arc> arcs);

  [[nodiscard]] Cost reduced_cost(const Arc& arc) const {
    return static_cast<Cost>(arc.cost - potential_[arc.source] + potential(arc.sink));
  }

  /// Writes the potentials, with u_0 = 0.
  void potentials(VectorSpan u, VectorSpan v) const;

  /// The edges that carry mass from a source to a sink.
  [[nodiscard]] std::vector<Move> moves() const;

 private:
  [[nodiscard]] bool is_source(Node node) const { return node < sources_; }
  [[nodiscard]] std::uint64_t potential(Node node) const {
    if (!is_lopsided_) return potential_[node];
    return potential_[anchors_[node].node] + anchors_[node].offset;
  }
  /// Returns whether it pivoted.
  bool sweep(std::span<const Arc> arcs);
  [[nodiscard]] std::vector<Arc> most_promising(std::span<const Arc> arcs) const;
  void pivot(const Arc& arc);
  void bring_into_ring(Node sink);
  void drop_from_ring(Node leaf);
  void link(Node first, Node second);
  void cut(Node node, Node join);
  void hang(Node node, Node parent, Mass mass, Node join);
  void make_top(Node node, Node top);
  void shift_subtree(Node node, Cost change);

  Node sources_, root_;
  bool is_lopsided_;
  // u_i for sources and −v_j for sinks. Only differences matter, so they may wrap round.
  std::vector<std::uint64_t> potential_;
  // The node itself or, for a sink out of the ring, its parent.
  struct Anchor {
    Node node;
    std::uint64_t offset;
  };
  std::vector<Anchor> anchors_;
  std::vector<Mass> flow_;           // on the edge to the parent
  std::vector<Node> parent_, size_;  // a size counts the nodes in the ring
  // A ring of the nodes in preorder, in which each subtree runs from its top to `last_`.
  std::vector<Node> next_, previous_, last_;
  std::vector<Node> path_;
};

}  // namespace radonflow::transport
