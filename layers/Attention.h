// Multi-head scaled dot-product attention, without its projections. `q` is [..., queries, width],
// `k` is [..., keys, key width] and `v` is [..., keys, value width]. The widths are static.
#pragma once

#include "layers/Shapes.h"

namespace nnc::layers {

struct AttentionOptions {
  /// Each takes an equal, contiguous part of `q`. If `k` has fewer parts of that width, each of
  /// those, and its part of `v`, serves a run of heads.
  int64_t heads = 1;
  /// Query i sees the keys from 0 to i.
  bool causal = false;
  /// May be null. Floats are added to the scores; any other type hides the keys where it is 0.
  /// It is [..., keys] or [..., queries, keys], or broadcasts to [..., heads, queries, keys].
  Expr mask;
};

[[nodiscard]] Check checkAttention(Expr q, Expr k, Expr v, AttentionOptions options);
/// The result has the shape of `q`, but a head is as wide as in `v`. A query that sees no key gives
/// 0.
Expr attention(Expr q, Expr k, Expr v, AttentionOptions options);

/// What becomes of the products of queries and keys before their softmax.
struct ScoreRules {
  /// Lays out as the scores what has their rank, and broadcasts to [..., queries, keys].
  using Arrange = function_ref<Expr(Expr)>;

  double scale = 1;
  /// Element-wise, in this order.
  SmallVector<std::function<Expr(Expr scores, Arrange)>> steps;
  bool causal = false;
  /// Whether the steps can leave a query no key.
  bool mayHideAll = false;
};

// These take heads that are already apart, among the leading axes, which all operands share.
Expr attend(Expr q, Expr k, Expr v, const ScoreRules &rules);
/// As [..., queries, keys], before and after the softmax.
Expr attentionScores(Expr q, Expr k, const ScoreRules &rules);
Expr attentionWeights(Expr q, Expr k, const ScoreRules &rules);

} // namespace nnc::layers
