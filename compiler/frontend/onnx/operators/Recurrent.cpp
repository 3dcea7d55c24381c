// The operators LSTM, GRU, RNN and LinearAttention.
#include "layers/Recurrent.h"
#include "compiler/frontend/onnx/operators/Common.h"
#include "layers/Views.h"

namespace nnc::frontend::onnx {
namespace {

using layers::Cell;

Cell cellOf(Call &call, int64_t directions) {
  const Attribute *given = call.attribute("activations");
  auto has = [&](ArrayRef<std::string> each) {
    std::vector<std::string> all;
    for (int64_t direction = 0; direction < directions; ++direction)
      llvm::append_range(all, each);
    return !given || given->texts == all;
  };
  if (call.op() == "LSTM" && has({"Sigmoid", "Tanh", "Tanh"}) && !call.flag("input_forget"))
    return Cell::Lstm;
  if (call.op() == "GRU" && has({"Sigmoid", "Tanh"}))
    return call.flag("linear_before_reset") ? Cell::Gru : Cell::ResetFirstGru;
  if (call.op() == "RNN" && (has({"Tanh"}) || has({"Relu"})))
    return has({"Tanh"}) ? Cell::Tanh : Cell::Relu;
  call.refuse("nnc has only the usual gates and activations");
}

/// Where ONNX has each of PyTorch's gates.
Shape gateOrderOf(Cell cell) {
  return cell == Cell::Lstm ? Shape{0, 2, 3, 1} : gatesOf(cell) == 3 ? Shape{1, 0, 2} : Shape{0};
}

/// `x` is [rows, length, features].
void checkSequences(Call &call, Expr x) {
  if (call.trace().loopSteps)
    call.refuse("it cannot stand in the block of a loop");
  if (x.rank() != 3 || isBatchAxis(x.shape()[1]))
    call.refuse("it would step along the batch of {}; export the model with the batch as the first "
                "axis of its inputs",
                describe(call.any(0).shape()));
  if (nn::isStatic(x.value()) && x.shape()[1] > kMaxRepeat)
    call.refuse("with a fixed batch nnc unrolls it, for at most {} steps; export the model with a "
                "dynamic batch",
                kMaxRepeat);
}

Results buildRecurrent(Call &call) {
  call.ignore({"hidden_size"});
  StringRef direction = call.choice("direction", {"forward", "reverse", "bidirectional"});
  int64_t directions = direction == "bidirectional" ? 2 : 1;
  Cell cell = cellOf(call, directions);
  bool hasRowsFirst = call.flag("layout");
  auto rowsFirst = [&](Expr x) { return hasRowsFirst ? x : layers::transpose(x, 0, 1); };
  Expr x = rowsFirst(call.floats(0, 3));
  checkSequences(call, x);
  int64_t rows = x.shape()[0], units = fixedSize(call, call.floats(2), -1),
          gates = gatesOf(cell) * units;
  Expr inputWeights = call.shaped(1, {directions, gates, fixedSize(call, x, 2)});
  Expr hiddenWeights = call.shaped(2, {directions, gates, units});
  Expr biases = call.has(3) ? call.shaped(3, {directions, 2 * gates})
                            : expand(x.scalar(0), {directions, 2 * gates});
  if (call.has(4) && call.integers(4).shape() != ArrayRef(rows))
    call.refuse("it needs a length for each sequence");

  SmallVector<Expr> outputs;
  SmallVector<SmallVector<Expr>> finals(statesOf(cell));
  for (int64_t pass : llvm::seq(directions)) {
    auto own = [&](Expr all) { return reshape(slice(all, 0, pass, 1), all.shape().drop_front()); };
    layers::CellParameters parameters{
        .inputWeight = own(inputWeights),
        .hiddenWeight = own(hiddenWeights),
        .inputBias = slice(own(biases), 0, 0, gates),
        .hiddenBias = slice(own(biases), 0, gates, gates),
        .gateOrder = gateOrderOf(cell),
        .peepholes = call.has(7) ? own(call.shaped(7, {directions, 3 * units})) : Expr()};
    auto starts = llvm::map_to_vector(llvm::seq(statesOf(cell)), [&](size_t state) {
      if (!call.has(5 + state))
        return expand(x.scalar(0), {rows, units});
      Expr all = expanded(call, rowsFirst(compacted(call.floats(5 + state, 3))),
                          {rows, directions, units});
      return own(layers::transpose(all, 0, 1));
    });
    layers::Recurrence result =
        recur(cell, x, parameters, starts, pass == 1 || direction == "reverse",
              call.has(4) ? call.integers(4) : Expr());
    outputs.push_back(result.outputs);
    for (auto [list, state] : llvm::zip_equal(finals, result.finalStates))
      list.push_back(state);
  }
  Expr y = layers::stack(outputs, 2);
  Tensors results{hasRowsFirst ? y : permute(y, {1, 2, 0, 3})};
  for (ArrayRef<Expr> states : finals)
    results.push_back(rowsFirst(layers::stack(states, 1)));
  return results;
}

Results buildLinearAttention(Call &call) {
  call.ignore({"chunk_size"});
  checkSequences(call, call.floats(0));
  StringRef rule = call.choice("update_rule", {"gated_delta", "gated", "delta", "linear"});
  int64_t rows = call.any(0).shape()[0], length = call.any(0).shape()[1];
  int64_t queryHeads = call.integer("q_num_heads", {}, 1),
          keyHeads = call.integer("kv_num_heads", {}, 1);
  int64_t valueHeads = std::max(call.integer("v_num_heads", 0, 0), keyHeads),
          heads = std::max(queryHeads, valueHeads);
  // As [rows, length, wanted, width], with each of its own heads repeated.
  auto inHeads = [&](size_t input, int64_t own, int64_t wanted) {
    Expr x = call.floats(input, 3);
    int64_t width = fixedSize(call, x, -1) / own;
    if (x.shape() != ArrayRef<int64_t>{rows, length, own * width} || wanted % own != 0)
      call.refuse("input {} of shape {} does not fit its heads", input + 1, describe(x.shape()));
    return repeatHeads(reshape(x, {rows, length, own, width}), 2, wanted);
  };
  Expr q = inHeads(0, queryHeads, heads), k = inHeads(1, keyHeads, valueHeads),
       v = inHeads(2, valueHeads, valueHeads);
  Expr decay = rule.contains("gated")
                   ? expanded(call, inHeads(4, valueHeads, valueHeads), k.shape())
                   : Expr();
  Expr rate =
      rule.contains("delta")
          ? expanded(call, inHeads(5, fixedSize(call, call.any(5), -1), valueHeads), v.shape())
          : Expr();
  Shape memory{rows, valueHeads, k.shape()[3], v.shape()[3]};
  if (q.shape()[3] != memory[2] || heads % valueHeads != 0)
    call.refuse("its queries do not fit its keys");
  double scale = call.real("scale", 0);

  auto step = [&](auto enter, ArrayRef<Expr> states) {
    auto recall = [](Expr state, Expr key) {
      return reduce(ReduceKind::Sum, state * broadcast(key, state.shape(), {0, 1, 2}), 2);
    };
    Expr state = states.front(), key = enter(k), value = enter(v);
    if (decay)
      state = state * broadcast(map(MapKind::Exp, enter(decay)), state.shape(), {0, 1, 2});
    if (rate)
      value = enter(rate) * (value - recall(state, key));
    state = state +
            broadcast(key, state.shape(), {0, 1, 2}) * broadcast(value, state.shape(), {0, 1, 3});
    return SmallVector<Expr>{recall(repeatHeads(state, 1, heads), enter(q)), state};
  };
  auto [outputs, states] = layers::runSteps(
      length, call.has(3) ? call.shaped(3, memory) : expand(q.scalar(0), memory), false, step);
  return Tensors{layers::flatten(outputs, 2) *
                     (scale != 0 ? scale : 1 / std::sqrt(double(memory[2]))),
                 states.front()};
}

} // namespace

Operators recurrentOperators() {
  return {{"LSTM", buildRecurrent},
          {"GRU", buildRecurrent},
          {"RNN", buildRecurrent},
          {"LinearAttention", buildLinearAttention}};
}

} // namespace nnc::frontend::onnx
