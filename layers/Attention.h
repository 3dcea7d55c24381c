// Multi-head scaled dot-product attention, without its projections. `q` is [..., queries, width],
// `k` is [..., keys, width] and `v` is [..., keys, value width]. The last two axes are static.
#pragma once

#include "layers/Shapes.h"

namespace nnc::layers {

struct AttentionOptions {
  /// Each takes an equal, contiguous part of each width.
  int64_t heads = 1;
  /// Query i sees the keys from 0 to i.
  bool causal = false;
};

/// For each of `q`, `k` and `v`.
[[nodiscard]] Check checkHeads(Expr x, int64_t heads);
[[nodiscard]] Check checkAttention(Expr q, Expr k, Expr v);
/// The result is [..., queries, value width].
Expr attention(Expr q, Expr k, Expr v, AttentionOptions options);

} // namespace nnc::layers
