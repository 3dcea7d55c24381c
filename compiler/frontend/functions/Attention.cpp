// Attention is two grouped contractions around a softmax. Fusion computes the scores wherever they
// are needed, so they are never stored.
#include "compiler/frontend/functions/Formulas.h"
#include "compiler/frontend/functions/Functions.h"

namespace nnc::frontend {
namespace {

Expr swapLengthAndHeads(Expr x) {
  Shape order = axesOf(x);
  std::swap(order[x.rank() - 3], order[x.rank() - 2]);
  return permute(x, order);
}

/// [..., length, width] as [..., heads, length, width / heads].
Expr splitHeads(Call &call, Expr x) {
  int64_t heads = call.count("heads"), width = call.staticSize(x, -1);
  call.staticSize(x, -2);
  if (width % heads != 0)
    throw ModelError(call.term("heads").place,
                     "cannot split a width of {} into {} heads; 'heads' must divide it", width,
                     heads);
  Shape shape(x.shape().drop_back());
  shape.append({heads, width / heads});
  return swapLengthAndHeads(reshape(x, shape));
}

// Dividing by the sum last gives the backward pass its correction as a sum over a head's width,
// and not over the length.
Term buildAttention(Call &call) {
  Expr q = call.floats("q"), k = call.floats("k"), v = call.floats("v");
  Expr queries = splitHeads(call, q), keys = splitHeads(call, k), values = splitHeads(call, v);
  if (q.shape().drop_back(2) != k.shape().drop_back(2) || q.shape().back() != k.shape().back())
    throw ModelError(call.place(),
                     "'q' has shape {} and 'k' has shape {}; only their lengths may differ",
                     describe(q.shape()), describe(k.shape()));
  if (k.shape().drop_back() != v.shape().drop_back())
    throw ModelError(call.place(),
                     "'k' has shape {} and 'v' has shape {}; only their widths may differ",
                     describe(k.shape()), describe(v.shape()));

  int64_t last = queries.rank() - 1, groups = last - 1;
  Expr scores =
      contract(queries, last, keys, last, groups) * (1 / std::sqrt(double(keys.shape().back())));
  if (call.boolean("causal")) {
    auto along = [&](int64_t axis) { return positions(q.builder(), scores.shape(), axis); };
    scores = select(along(last) <= along(last - 1), scores, scores.scalar(-INFINITY));
  }
  Expr weights = map(MapKind::Exp, shiftToPeak(scores, last));
  Expr share = 1 / reduce(ReduceKind::Sum, weights, last);
  Expr mixed = contract(weights, last, values, last - 1, groups);

  Shape shape(q.shape());
  shape.back() = v.shape().back();
  return reshape(swapLengthAndHeads(mixed * spread(share, mixed, last)), shape);
}

constexpr StringLiteral kNotes = R"(
`q` is `[..., queries, width]`, `k` is `[..., keys, width]` and `v` is `[..., keys, value width]`. The
result is `[..., queries, value width]`. Each head takes an equal, contiguous part of each width, and
its `d` is `width / heads`. With `causal`, query `i` sees the keys from 0 to `i`.

There are no parameters, so the projections are steps of their own:

```yaml
- qkv = linear(x, 3 * 64)
- attention(qkv[..., :64], qkv[..., 64:128], qkv[..., 128:], heads=4, causal=true)
- linear: 64
```
)";

} // namespace

FunctionGroup attentionFunctions() {
  return {"attention",
          {{"attention(q, k, v, heads, causal=false)",
            "`softmax(q @ transpose(k) / sqrt(d)) @ v` for each head", buildAttention}},
          kNotes};
}

} // namespace nnc::frontend
