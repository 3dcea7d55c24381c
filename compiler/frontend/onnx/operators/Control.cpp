// Operators with subgraphs. Their loops are unrolled.
#include "compiler/frontend/onnx/Importer.h"
#include "compiler/frontend/onnx/operators/Common.h"
#include "layers/Elementwise.h"
#include "layers/Views.h"

namespace nnc::frontend::onnx {
namespace {

std::optional<bool> truthOf(Call &call, const Tensor &condition) {
  if (!condition.expr || !isBoolean(condition.expr) || Size::productOf(condition.shape) != 1)
    call.refuse("its condition must be one boolean");
  std::optional<Known> known = call.importer.assuming.repeatedIn(condition.expr.value());
  return known ? std::optional(known->number != 0) : std::nullopt;
}

Results buildIf(Call &call) {
  call.ignore({"then_branch", "else_branch"});
  if (std::optional<bool> holds = truthOf(call, call.tensor(0)))
    return call.importer.runSubgraph(call, *holds ? "then_branch" : "else_branch", {});
  Tensors results = call.importer.runSubgraph(call, "then_branch", {});
  Tensors others = call.importer.runSubgraph(call, "else_branch", {});
  results.truncate(std::min(results.size(), others.size()));
  for (auto [result, other] : llvm::zip(results, others)) {
    if (result.shape != other.shape || result.element != other.element || !result.expr)
      call.refuse(
          "its branches give the shapes {} and {}, and only the device knows which is taken",
          describe(result.shape), describe(other.shape));
    result = layers::where(call.scalar(0), result.expr, other.expr);
  }
  return results;
}

/// The values that a loop carries, and those that it collects from each trip.
class Trips {
public:
  Trips(Call &call, size_t first, size_t end) : call(call) {
    for (size_t input : llvm::seq(first, end))
      carried.push_back(call.tensor(input));
  }

  void take(ArrayRef<Tensor> results) {
    if (results.size() < carried.size())
      call.refuse("its body gives fewer than the {} values that it carries", carried.size());
    collected.resize(results.size() - carried.size());
    for (auto [list, result] : llvm::zip_equal(collected, results.drop_front(carried.size()))) {
      if (!result.expr)
        call.refuse("its body gives a tensor with no elements");
      list.push_back(result.expr);
      call.checkAlike({list.front(), result.expr});
      call.require(layers::checkStack(list.front(), result.expr));
    }
    carried.assign(results.begin(), results.begin() + carried.size());
  }

  Call &call;
  Tensors carried;
  std::vector<SmallVector<Expr>> collected;
};

void checkTrips(Call &call, std::optional<int64_t> count) {
  if (!count || *count < 1 || *count > kMaxRepeat)
    call.refuse("nnc unrolls it, so it needs a constant number of trips from 1 to {}", kMaxRepeat);
}

Results buildScan(Call &call) {
  if (call.opset() < 9)
    call.refuse("nnc has it from opset 9 on");
  size_t count = call.integer("num_scan_inputs", {}, 1, int64_t(call.inputs())),
         first = call.inputs() - count;
  Shape axes = call.list("scan_input_axes", count, -kMaxElements, 0);
  Shape reversed = call.list("scan_input_directions", count, 0, 0), lengths;
  for (auto [position, axis] : llvm::enumerate(axes)) {
    axis = call.axis(axis, call.any(first + position).rank());
    lengths.push_back(call.any(first + position).shape()[axis]);
  }
  checkTrips(call, llvm::all_equal(lengths) ? Size(lengths[0]).constant() : std::nullopt);

  Trips trips(call, 0, first);
  for (int64_t trip : llvm::seq(lengths[0])) {
    Tensors inputs = trips.carried;
    for (auto [position, axis] : llvm::enumerate(axes)) {
      Expr x = call.any(first + position);
      inputs.push_back(reshape(slice(x, axis, reversed[position] ? lengths[0] - 1 - trip : trip, 1),
                               nn::picked(x.shape(), nn::otherAxes(x.rank(), axis))));
    }
    trips.take(call.importer.runSubgraph(call, "body", inputs));
  }
  Tensors results = trips.carried;
  for (auto [list, axis, isReversed] : llvm::zip_equal(
           trips.collected, call.list("scan_output_axes", trips.collected.size(), -kMaxElements, 0),
           call.list("scan_output_directions", trips.collected.size(), 0, 0))) {
    if (isReversed)
      std::ranges::reverse(list);
    results.push_back(layers::stack(list, call.axis(axis, list.front().rank() + 1)));
  }
  return results;
}

Results buildLoop(Call &call) {
  std::optional<double> most =
      call.has(0) ? call.numberIn(toInteger(call.scalar(0))) : std::nullopt;
  checkTrips(call, most ? std::optional(int64_t(*most)) : std::nullopt);
  Trips trips(call, 2, std::max<size_t>(call.inputs(), 2));
  Tensor goesOn =
      call.has(1) ? call.any(1) : nn::scalar(call.builder(), call.builder().getI1Type(), 1);
  for (int64_t trip : llvm::seq(int64_t(*most))) {
    std::optional<bool> holds = call.has(1) ? truthOf(call, goesOn) : true;
    if (!holds)
      call.refuse("nnc unrolls it, so its condition cannot depend on data");
    if (!*holds)
      break;
    Tensors inputs{nn::sizeOf(call.builder(), trip), goesOn};
    inputs.append(trips.carried);
    Tensors results = call.importer.runSubgraph(call, "body", inputs);
    if (results.empty())
      call.refuse("its body gives no condition");
    goesOn = results.front();
    trips.take(ArrayRef(results).drop_front());
  }
  call.ignore({"body"});
  Tensors results = trips.carried;
  for (ArrayRef<Expr> list : trips.collected)
    results.push_back(layers::stack(list, 0));
  return results;
}

} // namespace

Operators controlOperators() {
  return {{"If", buildIf},
          {"Scan", buildScan},
          {"Loop", buildLoop},
          // An optional is a tensor here, or an input that is left out.
          {"OptionalGetElement", [](Call &call) { return call.tensor(0); }},
          {"OptionalHasElement", [](Call &call) {
             bool isGiven = call.inputs() > 0 && !call.node.inputs[0].empty();
             return nn::scalar(call.builder(), call.builder().getI1Type(), isGiven);
           }}};
}

} // namespace nnc::frontend::onnx
