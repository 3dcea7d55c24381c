// The operators Attention, FlexAttention and RotaryEmbedding.
#include "compiler/frontend/onnx/Importer.h"
#include "compiler/frontend/onnx/operators/Common.h"
#include "layers/Activations.h"
#include "layers/Indexing.h"
#include "layers/Linear.h"
#include "layers/Reductions.h"
#include "layers/Views.h"

namespace nnc::frontend::onnx {
namespace {

using Arrange = layers::ScoreRules::Arrange;

/// An input as [rows, heads, length, width].
Expr inHeads(Call &call, size_t input, StringRef attribute) {
  Expr x = call.floats(input, 3);
  int64_t heads = call.integer(attribute, 0, 0), width = fixedSize(call, x, -1);
  if (x.rank() > 4 || hasBatch(x.shape().drop_front()) ||
      (x.rank() == 3 && (heads == 0 || width % heads != 0)))
    call.refuse("input {} of shape {} does not fit '{}'", input + 1, describe(x.shape()),
                attribute);
  if (x.rank() == 3)
    x = layers::transpose(reshape(x, {x.shape()[0], x.shape()[1], heads, width / heads}), 1, 2);
  fixedSize(call, x, 1);
  return x;
}

Expr asFirstInput(Call &call, Expr x) {
  return call.any(0).rank() == 4 ? x : layers::flatten(layers::transpose(x, 1, 2), 2);
}

Expr afterPast(Call &call, size_t input, Expr x) {
  if (!call.has(input))
    return x;
  call.require(layers::checkConcat(x, call.floats(input), 2));
  return nn::concat({call.any(input), x}, 2);
}

void hideUnless(layers::ScoreRules &rules, Expr isSeen) {
  rules.mayHideAll = true;
  rules.steps.emplace_back([=](Expr scores, Arrange arrange) {
    return select(arrange(isSeen), scores, scores.scalar(-INFINITY));
  });
}

void addMask(Call &call, layers::ScoreRules &rules, ArrayRef<int64_t> scores) {
  Expr mask = call.any(3);
  if (mask.rank() > 0 && mask.shape().back() != scores.back() &&
      (mask.shape().back() != 1 || call.opset() > 23)) {
    call.trace().needAtMost(call.place, "the mask's length", mask.shape().back(), scores.back());
    mask = pad(mask, mask.rank() - 1, 0, Size(scores.back()) - mask.shape().back(),
               isFloat(mask) ? -INFINITY : 0);
  }
  mask = compacted(expanded(call, mask, scores));
  if (isBoolean(mask))
    return hideUnless(rules, mask);
  rules.mayHideAll = true;
  rules.steps.emplace_back(
      [=](Expr before, Arrange arrange) { return before + toFloat(arrange(mask)); });
}

/// By `is_causal`, the windows and the keys' valid lengths.
void addLimits(Call &call, layers::ScoreRules &rules, Expr q, Expr k) {
  Expr query = positionsAlong(q, 2), key = alongAxis(nn::iota(call.builder(), k.shape()[2]), 3, 4);
  if (call.has(6)) {
    if (call.integers(6).shape() != q.shape().take_front(1))
      call.refuse("it needs a length for each row");
    Expr length = alongAxis(call.integers(6), 0, 4);
    hideUnless(rules, key < length);
    query = query + length - sizeAlong(q, 2);
  } else if (call.has(4)) {
    query = query + sizeAlong(call.any(4), 2);
  }
  if (call.flag("is_causal")) {
    rules.causal = !call.has(4) && !call.has(6);
    if (!rules.causal)
      hideUnless(rules, key <= query);
  }
  if (int64_t reach = call.integer("left_window_size", -1, -1); reach >= 0)
    hideUnless(rules, key >= query - double(reach));
  if (int64_t reach = call.integer("right_window_size", -1, -1); reach >= 0)
    hideUnless(rules, key <= query + double(reach));
}

void checkHeads(Call &call, Expr q, Expr keys, Expr values) {
  if (keys.shape().drop_back() != values.shape().drop_back() || keys.shape()[0] != q.shape()[0] ||
      keys.shape()[3] != q.shape()[3] || q.shape()[1] % keys.shape()[1] != 0)
    call.refuse("queries of shape {} do not fit keys of {} and values of {}", describe(q.shape()),
                describe(keys.shape()), describe(values.shape()));
}

Results buildAttention(Call &call) {
  call.ignore({"softmax_precision"});
  Expr q = inHeads(call, 0, "q_num_heads");
  Expr keys = afterPast(call, 4, inHeads(call, 1, "kv_num_heads"));
  Expr values = afterPast(call, 5, inHeads(call, 2, "kv_num_heads"));
  int64_t heads = q.shape()[1], width = q.shape()[3];
  checkHeads(call, q, keys, values);
  Expr k = repeatHeads(keys, 1, heads);

  layers::ScoreRules rules{.scale = call.real("scale", 1 / std::sqrt(double(width)))};
  // The rules as far as each stage that the last output can show.
  SmallVector<layers::ScoreRules> stages{rules};
  if (double cap = call.real("softcap", 0); cap != 0)
    rules.steps.emplace_back(
        [=](Expr scores, Arrange) { return cap * map(MapKind::Tanh, scores / cap); });
  stages.push_back(rules);
  if (call.has(3))
    addMask(call, rules, {q.shape()[0], heads, q.shape()[2], k.shape()[2]});
  addLimits(call, rules, q, k);
  stages.append(2, rules);

  Tensors results{asFirstInput(call, layers::attend(q, k, repeatHeads(values, 1, heads), rules)),
                  keys, values};
  int64_t stage = call.integer("qk_matmul_output_mode", 0, 0, 3);
  if (call.wants(3))
    results.push_back(stage == 3 ? layers::attentionWeights(q, k, rules)
                                 : layers::attentionScores(q, k, stages[stage]));
  return results;
}

Results buildFlexAttention(Call &call) {
  call.ignore({"softmax_precision"});
  Expr q = inHeads(call, 0, "heads"), k = inHeads(call, 1, "heads"), v = inHeads(call, 2, "heads");
  checkHeads(call, q, k, v);
  auto modified = [&](StringRef graph, Expr x) {
    if (!call.attribute(graph))
      return x;
    Tensors results = call.importer.runSubgraph(call, graph, Tensor(x));
    if (results.size() != 1 || !results[0].expr || results[0].expr.type() != x.type())
      call.refuse("'{}' must give one tensor like its input", graph);
    return results[0].expr;
  };
  int64_t heads = q.shape()[1];
  Expr scores =
      layers::attentionScores(q, repeatHeads(k, 1, heads),
                              {.scale = call.real("scale", 1 / std::sqrt(double(q.shape()[3])))});
  Expr weights = modified("prob_mod", layers::softmax(modified("score_mod", scores), 3));
  return layers::matmul(weights, repeatHeads(v, 1, heads));
}

Results buildRotaryEmbedding(Call &call) {
  Expr x = inHeads(call, 0, "num_heads");
  int64_t width = x.shape()[3], turned = call.integer("rotary_embedding_dim", 0, 0, width);
  turned = turned == 0 ? width : turned;
  int64_t half = turned / 2;
  if (turned % 2 != 0)
    call.refuse("it turns pairs, but is given {} elements", turned);
  auto table = [&](size_t input) {
    Expr all = call.floats(input, 2);
    if (call.has(3))
      all = takeAlong(all, call.integers(3), 0);
    return reshape(expanded(call, all, {x.shape()[0], x.shape()[2], half}),
                   {x.shape()[0], 1, x.shape()[2], half});
  };
  Expr cosine = table(1), sine = table(2);
  bool isInterleaved = call.flag("interleaved");
  Expr real = slice(x, 3, 0, half, isInterleaved ? 2 : 1);
  Expr imaginary = slice(x, 3, isInterleaved ? 1 : half, half, isInterleaved ? 2 : 1);
  SmallVector<Expr> parts{real * cosine - imaginary * sine, real * sine + imaginary * cosine};
  if (isInterleaved)
    parts = {layers::flatten(layers::stack(parts, 4), 3)};
  if (turned < width)
    parts.push_back(slice(x, 3, turned, width - turned));
  return asFirstInput(call, concat(parts, 3));
}

} // namespace

Operators attentionOperators() {
  return {{"Attention", buildAttention},
          {"ai.onnx.preview.FlexAttention", buildFlexAttention},
          {"RotaryEmbedding", buildRotaryEmbedding}};
}

} // namespace nnc::frontend::onnx
