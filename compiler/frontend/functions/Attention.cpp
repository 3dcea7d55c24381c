#include "layers/Attention.h"
#include "compiler/frontend/functions/Functions.h"

namespace nnc::frontend {
namespace {

Term buildAttention(Call &call) {
  Expr q = call.floats("q"), k = call.floats("k"), v = call.floats("v");
  int64_t heads = call.count("heads");
  for (Expr x : {q, k, v}) {
    call.staticSize(x, -1);
    call.staticSize(x, -2);
    call.require(layers::checkHeads(x, heads));
  }
  call.require(layers::checkAttention(q, k, v));
  return layers::attention(q, k, v, {.heads = heads, .causal = call.boolean("causal")});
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
