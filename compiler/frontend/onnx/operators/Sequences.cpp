// Lists of tensors, whose length is known while compiling. PyTorch's `chunk` and `unbind` give
// them.
#include "compiler/frontend/onnx/operators/Common.h"
#include "layers/Views.h"

namespace nnc::frontend::onnx {
namespace {

using Items = std::vector<Expr>;

Tensor sequenceOf(Call &call, Items items) {
  call.trace().program.spend(call.place, items.size());
  Tensor sequence;
  sequence.element = call.builder().getNoneType();
  sequence.items = std::make_shared<const Items>(std::move(items));
  return sequence;
}

const Items &itemsOf(Call &call) {
  if (!call.tensor(0).items)
    call.refuse("input 1 must be a sequence");
  return *call.tensor(0).items;
}

/// Below `end`, which it is last before by default. A negative one counts from the last item.
int64_t positionOf(Call &call, size_t input, int64_t end) {
  std::optional<Shape> given = call.constants(input);
  if (!given || given->size() > 1)
    call.refuse("its position must be one constant");
  int64_t position = given->empty() ? end - 1 : given->front();
  if (position < 0)
    position += std::ssize(itemsOf(call));
  if (position < 0 || position >= end)
    call.refuse("its position is outside the sequence of {}", itemsOf(call).size());
  return position;
}

Results buildSplitToSequence(Call &call) {
  Expr x = call.any(0);
  int64_t axis = call.axis(call.integer("axis", 0), x.rank());
  bool dropsAxis = !call.flag("keepdims", true) && !call.has(1);
  std::optional<SmallVector<Size>> counts = call.sizes(1);
  if (!counts)
    call.refuse("its sizes depend on data");
  Size size = x.shape()[axis], start;
  bool areEven = !call.has(1) || call.any(1).rank() == 0;
  Items items;
  while (areEven ? !call.isAtMost(size, start) : items.size() < counts->size()) {
    Size count = counts->empty() ? Size(1) : (*counts)[areEven ? 0 : items.size()];
    if (areEven && !call.isAtMost(start + count, size))
      count = size - start;
    if (!call.isAtMost(1, count) || !call.isAtMost(start + count, size) ||
        std::ssize(items) == kMaxRepeat)
      call.refuse("it needs at most {} parts, none empty, that add up to {}", kMaxRepeat,
                  size.describe());
    Expr part = slice(x, axis, start.dim(), count.dim());
    items.push_back(dropsAxis ? reshape(part, nn::picked(x.shape(), nn::otherAxes(x.rank(), axis)))
                              : part);
    start = start + count;
  }
  return sequenceOf(call, std::move(items));
}

Results buildConcatFromSequence(Call &call) {
  const Items &items = itemsOf(call);
  if (items.empty())
    call.refuse("its sequence is empty");
  call.checkAlike(items);
  bool stacks = call.flag("new_axis");
  int64_t axis = call.axis(call.integer("axis"), items.front().rank() + stacks);
  for (Expr item : items) {
    if (item.rank() != items.front().rank())
      call.refuse("its items differ in rank");
    call.require(stacks ? layers::checkStack(items.front(), item)
                        : layers::checkConcat(items.front(), item, axis));
  }
  return stacks ? layers::stack(items, axis) : concat(items, axis);
}

} // namespace

Operators sequenceOperators() {
  return {
      {"SplitToSequence", buildSplitToSequence},
      {"ConcatFromSequence", buildConcatFromSequence},
      {"SequenceEmpty",
       [](Call &call) {
         call.ignore({"dtype"});
         return sequenceOf(call, {});
       }},
      {"SequenceConstruct",
       [](Call &call) {
         Items items;
         for (size_t input : llvm::seq(call.inputs()))
           items.push_back(call.any(input));
         return sequenceOf(call, std::move(items));
       }},
      {"SequenceInsert",
       [](Call &call) {
         Items items = itemsOf(call);
         items.insert(items.begin() + positionOf(call, 2, std::ssize(items) + 1), call.any(1));
         return sequenceOf(call, std::move(items));
       }},
      {"SequenceErase",
       [](Call &call) {
         Items items = itemsOf(call);
         items.erase(items.begin() + positionOf(call, 1, std::ssize(items)));
         return sequenceOf(call, std::move(items));
       }},
      {"SequenceAt",
       [](Call &call) { return itemsOf(call)[positionOf(call, 1, std::ssize(itemsOf(call)))]; }},
      {"SequenceLength",
       [](Call &call) { return nn::sizeOf(call.builder(), std::ssize(itemsOf(call))); }},
  };
}

} // namespace nnc::frontend::onnx
