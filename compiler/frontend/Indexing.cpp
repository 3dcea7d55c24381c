// Square brackets after a tensor or a list.
#include "compiler/frontend/Operators.h"

namespace nnc::frontend {
namespace {

using Kind = Syntax::Kind;

struct Range {
  int64_t start, count, step;
};

int64_t readIndex(Scope &scope, const Syntax &syntax) {
  Term term = scope.evaluate(syntax);
  if (term.ifTensor() || term.ifList())
    throw ModelError(term.place, "indexing with a tensor or a list is not supported yet");
  return term.integer("an index", INT32_MIN, INT32_MAX);
}

int64_t readPosition(Scope &scope, const Syntax &syntax, int64_t size) {
  int64_t index = readIndex(scope, syntax);
  if (index < -size || index >= size)
    throw ModelError(syntax.place, "the index {} is out of range for a size of {}", index, size);
  return index < 0 ? index + size : index;
}

Range readRange(Scope &scope, const Syntax &slice, int64_t size) {
  auto bound = [&](const Syntax &syntax, int64_t fallback) {
    int64_t index = syntax.kind == Kind::None ? fallback : readIndex(scope, syntax);
    return std::clamp<int64_t>(index < 0 ? index + size : index, 0, size);
  };
  int64_t start = bound(slice.operands[0], 0), stop = bound(slice.operands[1], size);
  const Syntax &stride = slice.operands[2];
  int64_t step = stride.kind == Kind::None ? 1 : readIndex(scope, stride);
  if (step < 1)
    throw ModelError(stride.place, "the step of a slice must be positive; flip(x, axis) reverses");
  return {start, ceilDiv(std::max<int64_t>(stop - start, 0), step), step};
}

bool takesAll(const Syntax &subscript) {
  return subscript.kind == Kind::Slice &&
         llvm::all_of(subscript.operands, [](const Syntax &s) { return s.kind == Kind::None; });
}

Term indexList(Scope &scope, const Term::List &list, const Syntax &subscript) {
  if (subscript.kind != Kind::Slice)
    return list[readPosition(scope, subscript, std::ssize(list))];
  auto [start, count, step] = readRange(scope, subscript, std::ssize(list));
  Term::List items;
  for (int64_t taken = 0; taken < count; ++taken)
    items.push_back(list[start + taken * step]);
  return items;
}

// The axes that `...` stands for, or that follow the last subscript.
int64_t countSkippedAxes(Expr x, ArrayRef<Syntax> subscripts) {
  int64_t skipped = x.rank();
  bool hasEllipsis = false;
  for (const Syntax &subscript : subscripts) {
    if (subscript.kind == Kind::Ellipsis) {
      if (std::exchange(hasEllipsis, true))
        throw ModelError(subscript.place, "an index holds at most one '...'");
    } else if (subscript.kind != Kind::None && --skipped < 0) {
      throw ModelError(subscript.place, "too many indices for a tensor of shape {}",
                       describe(x.shape()));
    }
  }
  return skipped;
}

Expr indexTensor(Scope &scope, Expr x, ArrayRef<Syntax> subscripts) {
  int64_t skipped = countSkippedAxes(x, subscripts), axis = 0;
  Shape shape;
  for (const Syntax &subscript : subscripts) {
    if (subscript.kind == Kind::None) {
      shape.push_back(1);
    } else if (subscript.kind == Kind::Ellipsis) {
      llvm::append_range(shape, x.shape().slice(axis, skipped));
      axis += skipped;
    } else if (takesAll(subscript)) {
      shape.push_back(x.shape()[axis++]);
    } else if (int64_t size = x.shape()[axis]; isBatchAxis(size)) {
      throw ModelError(subscript.place, "the batch axis of {} can only be taken whole, with ':'",
                       describe(x.shape()));
    } else if (subscript.kind == Kind::Slice) {
      auto [start, count, step] = readRange(scope, subscript, size);
      if (count == 0)
        throw ModelError(subscript.place, "this slice takes nothing from a size of {}", size);
      x = slice(x, axis++, start, count, count == 1 ? 1 : step);
      shape.push_back(count);
    } else {
      x = slice(x, axis++, readPosition(scope, subscript, size), 1);
    }
  }
  llvm::append_range(shape, x.shape().drop_front(axis));
  return reshape(x, shape);
}

} // namespace

Term applyIndex(Scope &scope, const Syntax &index) {
  Term base = scope.evaluate(index.operands.front());
  ArrayRef<Syntax> subscripts = ArrayRef(index.operands).drop_front();
  if (base.ifList() && subscripts.size() == 1)
    return indexList(scope, *base.ifList(), subscripts.front());
  return indexTensor(scope, scope.trace.tensor(base), subscripts);
}

} // namespace nnc::frontend
