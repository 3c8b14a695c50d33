#include "transport/simplex.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "backend/threads.hpp"

namespace radonflow::transport {
namespace {

constexpr Simplex::Node none = -1;

}  // namespace

Simplex::Simplex(std::span<const Mass> supplies, std::span<const Mass> demands, const Vector& u,
                 const Vector& v, Cost detour)
    : sources_(supplies.size()),
      root_(sources_ + demands.size()),
      is_lopsided_(root_ / 3 > sources_),
      potential_(root_ + 1),
      anchors_(root_ + 1),
      flow_(root_ + 1),
      parent_(root_ + 1, root_),
      size_(root_ + 1, 1),
      next_(root_ + 1),
      previous_(root_ + 1),
      last_(root_ + 1) {
  for (Node node = 0; node < root_; ++node) {
    const Node sink = node - sources_;
    flow_[node] = is_source(node) ? supplies[node] : demands[sink];
    potential_[node] = is_source(node) ? detour + std::llround(u[node]) : -std::llround(v[sink]);
    anchors_[node] = is_source(node) ? Anchor{node, 0} : Anchor{root_, potential_[node]};
    last_[node] = node;
    if (is_source(node)) link(node, node + 1 < sources_ ? node + 1 : root_);
  }
  link(root_, 0);
  parent_[root_] = none;
  size_[root_] = sources_ + 1;
  last_[root_] = sources_ - 1;
  for (Node sink = sources_; sink < root_ && !is_lopsided_; ++sink) bring_into_ring(sink);
}

// With many arcs for each source, the last pivots each find their arc only after a long search. So
// the arcs that are nearest to entering are settled first.
void Simplex::optimise(std::span<const Arc> arcs) {
  while (sweep(arcs)) {
    if (std::ssize(arcs) > 64 * Index{sources_}) optimise(most_promising(arcs));
  }
}

// Takes the best arc of each block in turn.
bool Simplex::sweep(std::span<const Arc> arcs) {
  backend::check_interrupt();
  const auto block = static_cast<size_t>((is_lopsided_ ? 16 : 1) + std::sqrt(3.0 * sources_));
  bool has_pivoted = false;
  for (size_t first = 0; first < arcs.size(); first += block) {
    Cost least = 0;
    const Arc* best = nullptr;
    for (const Arc& arc : arcs.subspan(first, std::min(block, arcs.size() - first))) {
      const Cost reduced = reduced_cost(arc);
      best = reduced < least ? &arc : best;
      least = std::min(reduced, least);
    }
    if (best != nullptr) pivot(*best);
    has_pivoted |= best != nullptr;
  }
  return has_pivoted;
}

// About an eighth of the arcs, and at most half. Those of the tree are left out.
std::vector<Simplex::Arc> Simplex::most_promising(std::span<const Arc> arcs) const {
  // Ties go by a hash of the sink, so that a share of every tie is kept.
  const auto rank = [&](const Arc& arc) {
    const bool is_in_tree = parent_[arc.sink] == arc.source;
    return std::pair(is_in_tree ? std::numeric_limits<Cost>::max() : reduced_cost(arc),
                     arc.sink * 0x9e3779b9U);
  };
  std::vector<decltype(rank(arcs[0]))> sample;
  for (size_t k = 0; k < arcs.size(); k += 1 + arcs.size() / 256) sample.push_back(rank(arcs[k]));
  const auto limit = sample.begin() + std::ssize(sample) / 8;
  std::nth_element(sample.begin(), limit, sample.end());
  std::vector<Arc> kept;
  for (const Arc& arc : arcs) {
    if (rank(arc) <= *limit && kept.size() < arcs.size() / 2) kept.push_back(arc);
  }
  return kept;
}

// The arc closes a cycle: down from the join to its source, along it, and up from its sink.
void Simplex::pivot(const Arc& arc) {
  bring_into_ring(arc.sink);
  Mass source_limit = std::numeric_limits<Mass>::max(), sink_limit = source_limit;
  Node source_block = none, sink_block = none;
  Node join = arc.source;
  for (Node other = arc.sink; join != other;) {
    // Of the edges that empty first, the last on the cycle must leave.
    if (size_[join] < size_[other]) {
      if (is_source(join) && flow_[join] < source_limit) source_limit = flow_[source_block = join];
      join = parent_[join];
    } else {
      if (!is_source(other) && flow_[other] <= sink_limit) sink_limit = flow_[sink_block = other];
      other = parent_[other];
    }
  }
  const Mass mass = std::min(source_limit, sink_limit);
  if (mass > 0) {
    for (Node k = arc.source; k != join; k = parent_[k]) flow_[k] += is_source(k) ? -mass : mass;
    for (Node k = arc.sink; k != join; k = parent_[k]) flow_[k] += is_source(k) ? mass : -mass;
  }

  const bool moves_sink = sink_limit <= source_limit;
  const Node leaving = moves_sink ? sink_block : source_block;
  const Node moved = moves_sink ? arc.sink : arc.source;
  const Node bereft = is_source(leaving) ? parent_[leaving] : leaving;
  cut(leaving, join);
  make_top(moved, leaving);
  hang(moved, moves_sink ? arc.source : arc.sink, mass, join);
  shift_subtree(moved, moves_sink ? -reduced_cost(arc) : reduced_cost(arc));
  if (is_lopsided_ && bereft != root_ && size_[bereft] == 1) drop_from_ring(bereft);
}

void Simplex::bring_into_ring(Node sink) {
  if (anchors_[sink].node == sink) return;
  potential_[sink] = potential(sink);
  anchors_[sink] = {sink, 0};
  hang(sink, parent_[sink], flow_[sink], none);
}

void Simplex::drop_from_ring(Node leaf) {
  cut(leaf, none);
  anchors_[leaf] = {parent_[leaf], potential_[leaf] - potential_[parent_[leaf]]};
}

void Simplex::link(Node first, Node second) {
  next_[first] = second;
  previous_[second] = first;
}

// Takes a subtree out of the ring. Sizes change below `join` only, since it returns under that.
void Simplex::cut(Node node, Node join) {
  const Node before = previous_[node], last = last_[node], size = size_[node];
  link(before, next_[last]);
  for (Node k = parent_[node]; k != none && last_[k] == last; k = parent_[k]) last_[k] = before;
  for (Node k = parent_[node]; k != join; k = parent_[k]) size_[k] -= size;
}

// Puts a subtree back, as the first child of `parent`.
void Simplex::hang(Node node, Node parent, Mass mass, Node join) {
  const Node last = last_[node], size = size_[node];
  link(last, next_[parent]);
  link(parent, node);
  parent_[node] = parent;
  flow_[node] = mass;
  for (Node k = parent; k != none && last_[k] == parent; k = parent_[k]) last_[k] = last;
  for (Node k = parent; k != join; k = parent_[k]) size_[k] += size;
}

// Turns the loose subtree under `top` until `node` is its top, one edge at a time.
void Simplex::make_top(Node node, Node top) {
  path_.clear();
  for (Node k = node; k != top; k = parent_[k]) path_.push_back(k);
  for (auto step = path_.rbegin(); step != path_.rend(); top = *step++) {
    const Node child = *step, before = previous_[child], last = last_[child];
    if (last_[top] == last) {
      last_[top] = before;
    } else {
      link(before, next_[last]);
    }
    link(last, top);
    last_[child] = last_[top];
    parent_[top] = child;
    flow_[top] = flow_[child];
    const Node size = size_[top];
    size_[top] -= size_[child];
    size_[child] = size;
  }
}

// Shifts the rest of the tree the other way if that is smaller. Each step of a walk along the ring
// waits for the one before, so two walks set out, from both ends.
void Simplex::shift_subtree(Node node, Cost change) {
  Node front = node, back = last_[node], count = size_[node];
  if (count > size_[root_] / 2) {
    front = next_[back];
    back = previous_[node];
    count = size_[root_] - count;
    change = -change;
  }
  for (; count > 1; count -= 2, front = next_[front], back = previous_[back]) {
    potential_[front] += change;
    potential_[back] += change;
  }
  if (count == 1) potential_[front] += change;
}

void Simplex::potentials(VectorSpan u, VectorSpan v) const {
  for (Node node = 0; node < root_; ++node) {
    const auto value = static_cast<double>(static_cast<Cost>(potential(node) - potential_[0]));
    (is_source(node) ? u[node] : v[node - sources_]) = is_source(node) ? value : -value;
  }
}

std::vector<Simplex::Move> Simplex::moves() const {
  std::vector<Move> moves;
  for (Node node = 0; node < root_; ++node) {
    const Node parent = parent_[node];
    if (parent == root_ || flow_[node] == 0) continue;
    moves.push_back({std::min(node, parent), std::max(node, parent) - sources_, flow_[node]});
  }
  return moves;
}

}  // namespace radonflow::transport
