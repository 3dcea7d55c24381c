// Two batched matmuls around a softmax. Fusion computes the scores wherever they are needed, as
// flash attention does, so they are never stored.
#include "layers/Attention.h"

#include "layers/Generators.h"
#include "layers/Reductions.h"
#include "layers/Views.h"

namespace nnc::layers {
namespace {

Expr swapLengthAndHeads(Expr x) { return transpose(x, x.rank() - 3, x.rank() - 2); }

/// [..., length, width] as [..., heads, length, width / heads].
Expr splitHeads(Expr x, int64_t heads) {
  Shape shape(x.shape().drop_back());
  shape.append({heads, x.shape().back() / heads});
  return swapLengthAndHeads(reshape(x, shape));
}

} // namespace

Check checkHeads(Expr x, int64_t heads) {
  if (int64_t width = x.shape().back(); width % heads != 0)
    return Problem("heads", "cannot split a width of {} into {} heads; 'heads' must divide it",
                   width, heads);
  return {};
}

Check checkAttention(Expr q, Expr k, Expr v) {
  if (q.shape().drop_back(2) != k.shape().drop_back(2) || q.shape().back() != k.shape().back())
    return Problem("", "'q' has shape {} and 'k' has shape {}; only their lengths may differ",
                   describe(q.shape()), describe(k.shape()));
  if (k.shape().drop_back() != v.shape().drop_back())
    return Problem("", "'k' has shape {} and 'v' has shape {}; only their widths may differ",
                   describe(k.shape()), describe(v.shape()));
  return {};
}

Expr attention(Expr q, Expr k, Expr v, AttentionOptions options) {
  Expr queries = splitHeads(q, options.heads), keys = splitHeads(k, options.heads);
  Expr values = splitHeads(v, options.heads);
  int64_t last = queries.rank() - 1, batchedAxes = last - 1;
  Expr scores = contract(queries, last, keys, last, batchedAxes) *
                (1 / std::sqrt(double(keys.shape().back())));
  if (options.causal) {
    Expr key = positions(q.builder(), scores.shape(), last);
    Expr visible = key <= positions(q.builder(), scores.shape(), last - 1);
    scores = select(visible, scores, scores.scalar(-INFINITY));
  }
  // The softmax's division comes after the second matmul. Its gradient is then a sum over a head's
  // width, and not over all keys.
  Expr weights = map(MapKind::Exp, subtractMax(scores, last));
  Expr normalizer = 1 / reduce(ReduceKind::Sum, weights, last);
  Expr mixed = contract(weights, last, values, last - 1, batchedAxes);

  Shape shape(q.shape());
  shape.back() = v.shape().back();
  return reshape(swapLengthAndHeads(mixed * broadcastBack(normalizer, mixed, last)), shape);
}

} // namespace nnc::layers
