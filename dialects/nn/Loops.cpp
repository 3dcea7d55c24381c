#include "dialects/nn/Loops.h"

namespace nnc::nn {
namespace {

/// The same distinct attribute on a loop and on the ops that it has adopted.
constexpr StringLiteral kAdoption = "nn.adoption";

} // namespace

Expr startLoop(ImplicitLocOpBuilder &builder, ArrayRef<int64_t> rows, int64_t steps, bool reverse) {
  auto type = RankedTensorType::get(rows, builder.getI32Type());
  return {builder, LoopOp::create(builder, type, steps, reverse)};
}

Expr previous(Expr loop, RankedTensorType type) {
  return {loop.builder(), PreviousOp::create(loop.builder(), type, loop.value())};
}

void carry(Expr previous, Expr next) {
  CarryOp::create(next.builder(), previous.value(), next.value());
}

CarryOp carryOf(PreviousOp op) {
  for (Operation *user : op->getUsers())
    if (auto found = dyn_cast<CarryOp>(user); found && found.getPrevious() == op)
      return found;
  return nullptr;
}

LoopOp loopOf(CarryOp op) {
  return op.getPrevious().getDefiningOp<PreviousOp>().getLoop().getDefiningOp<LoopOp>();
}

SetVector<Operation *> membersOf(LoopOp loop) {
  SetVector<Operation *> following, members;
  for (Operation *user : loop->getUsers()) {
    auto start = dyn_cast<PreviousOp>(user);
    if (!start)
      continue;
    CarryOp end = carryOf(start);
    if (!end)
      return {};
    following.insert(start);
    members.insert(end);
  }
  if (members.empty())
    return {};

  if (Attribute mark = loop->getDiscardableAttr(kAdoption))
    for (Operation &op : *loop->getBlock())
      if (&op != loop && op.getDiscardableAttr(kAdoption) == mark)
        following.insert(&op);

  auto isEarlier = [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); };
  Operation *last = *llvm::max_element(members, isEarlier);
  for (size_t next = 0; next < following.size(); ++next)
    for (Operation *user : following[next]->getUsers())
      if (user->getBlock() == last->getBlock() && isEarlier(user, last))
        following.insert(user);
  for (size_t next = 0; next < members.size(); ++next)
    for (Value operand : members[next]->getOperands())
      if (following.contains(operand.getDefiningOp()))
        members.insert(operand.getDefiningOp());
  SmallVector<Operation *> ordered(members.takeVector());
  llvm::sort(ordered, isEarlier);
  return {llvm::from_range, ordered};
}

void adopt(LoopOp loop, Operation *op) {
  if (!loop->hasAttr(kAdoption))
    loop->setDiscardableAttr(kAdoption, DistinctAttr::create(UnitAttr::get(loop.getContext())));
  op->setDiscardableAttr(kAdoption, loop->getDiscardableAttr(kAdoption));
}

SetVector<Value> inputsOf(const SetVector<Operation *> &members) {
  SetVector<Value> inputs;
  for (Operation *op : members)
    for (Value operand : op->getOperands())
      if (!members.contains(operand.getDefiningOp()))
        inputs.insert(operand);
  return inputs;
}

void gatherLoops(Block &body, Operation *before) {
  for (LoopOp loop : llvm::to_vector(body.getOps<LoopOp>())) {
    SetVector<Operation *> members = membersOf(loop);
    if (members.empty() || (before && !members.back()->isBeforeInBlock(before)))
      continue;
    Operation *first = members.front(), *last = members.back(), *end = last;
    DenseSet<Operation *> following(llvm::from_range, members);
    for (Operation &op :
         llvm::make_early_inc_range(llvm::make_range(first->getIterator(), last->getIterator()))) {
      if (members.contains(&op))
        continue;
      if (llvm::none_of(op.getOperands(),
                        [&](Value value) { return following.contains(value.getDefiningOp()); })) {
        op.moveBefore(first);
        continue;
      }
      following.insert(&op);
      op.moveAfter(std::exchange(end, &op));
    }
  }
}

SmallVector<Value> dependenciesOf(Operation *op) {
  if (auto start = dyn_cast<PreviousOp>(op))
    return llvm::to_vector(inputsOf(membersOf(start.getLoop().getDefiningOp<LoopOp>())));
  return op->getOperands();
}

void eraseUnusedOps(Block &body) {
  SetVector<Operation *> live;
  for (Operation &op : body)
    if (op.getNumResults() == 0 && !isa<CarryOp>(op))
      live.insert(&op);
  DenseMap<int64_t, Operation *> definers;
  for (PositionsOp op : body.getOps<PositionsOp>())
    definers.try_emplace(typeOf(op).getDimSize(0), op);
  for (size_t next = 0; next < live.size(); ++next) {
    for (Value operand : live[next]->getOperands()) {
      live.insert(operand.getDefiningOp());
      for (int64_t size : definers.empty() ? ArrayRef<int64_t>() : typeOf(operand).getShape())
        if (Operation *definer = isRunTime(size) ? definers.lookup(size) : nullptr)
          live.insert(definer);
    }
    if (auto start = dyn_cast<PreviousOp>(live[next]))
      live.insert(carryOf(start));
  }
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(body)))
    if (!live.contains(&op))
      op.erase();
}

} // namespace nnc::nn
