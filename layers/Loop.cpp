#include "layers/Loop.h"

#include "dialects/nn/Evaluate.h"
#include "dialects/nn/Loops.h"
#include "layers/Views.h"

namespace nnc::layers {
namespace {

Shape withLeading(ArrayRef<int64_t> leading, ArrayRef<int64_t> rest) {
  return llvm::to_vector(llvm::concat<const int64_t>(leading, rest));
}

Recurrence unroll(int64_t length, ArrayRef<Expr> starts, bool reverse, Step step) {
  SmallVector<Expr> outputs(length), states(starts);
  for (int64_t count : llvm::seq(length)) {
    int64_t position = reverse ? length - 1 - count : count;
    auto enter = [&](Expr x) {
      return reshape(slice(x, 1, position, 1),
                     withLeading(x.shape().front(), x.shape().drop_front(2)));
    };
    states = step(enter, states);
    outputs[position] = states.front();
    states.erase(states.begin());
  }
  return {stack(outputs, 1), states};
}

} // namespace

Loop::Loop(ImplicitLocOpBuilder &builder, int64_t rows, int64_t length, bool reverse)
    : rows(rows), length(length), reverse(reverse),
      position(nn::startLoop(builder, (Size(rows) * length).dim(), length, reverse)) {}

Expr Loop::enter(Expr sequence) const {
  return reshape(sequence, withLeading(bodyRows(), sequence.shape().drop_front(2)));
}

Expr Loop::repeat(Expr x) const {
  return enter(broadcast(x, withLeading({rows, length}, x.shape().drop_front()),
                         nn::otherAxes(x.rank() + 1, 1)));
}

Expr Loop::sequenceOf(Expr x) const {
  return reshape(x, withLeading({rows, length}, x.shape().drop_front()));
}

Expr Loop::finalOf(Expr x) const {
  return reshape(slice(sequenceOf(x), 1, reverse ? Size() : Size(length) - 1, 1),
                 withLeading(rows, x.shape().drop_front()));
}

Expr Loop::receive(Expr start) {
  Expr numbers = widen(start);
  Expr earlier = received.emplace_back(nn::previous(
      position, numbers.type().clone(withLeading(bodyRows(), start.shape().drop_front()))));
  if (nn::repeatedConstant(numbers.value()) != 0.0) {
    Expr first = nn::sizeOf(start.builder(), reverse ? Size(length) - 1 : Size());
    earlier = selectRows(position == first, repeat(numbers), earlier);
  }
  return isBoolean(start) ? earlier != 0 : convert(earlier, start.element());
}

void Loop::pass(ArrayRef<Expr> next) {
  for (auto [earlier, value] : llvm::zip_equal(received, next))
    carry(earlier, widen(value));
}

Recurrence runSteps(int64_t length, ArrayRef<Expr> starts, bool reverse, Step step) {
  int64_t rows = starts.front().shape().front();
  if (!nn::isDynamic(rows) && !nn::isDynamic(length))
    return unroll(length, starts, reverse, step);
  Loop loop(starts.front().builder(), rows, length, reverse);
  auto states = llvm::map_to_vector(starts, [&](Expr start) { return loop.receive(start); });
  SmallVector<Expr> results = step([&](Expr x) { return loop.enter(x); }, states);
  ArrayRef<Expr> next = ArrayRef(results).drop_front();
  loop.pass(next);
  return {loop.sequenceOf(results.front()),
          llvm::map_to_vector(next, [&](Expr state) { return loop.finalOf(state); })};
}

Expr selectRows(Expr condition, Expr chosen, Expr otherwise) {
  return select(broadcast(condition, chosen.shape(), 0), chosen, otherwise);
}

} // namespace nnc::layers
