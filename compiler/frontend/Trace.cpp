#include "compiler/frontend/Trace.h"

#include "layers/Generators.h"

namespace nnc::frontend {
namespace {

int32_t toI32(Place place, double value) {
  if (value < INT32_MIN || value > INT32_MAX)
    throw ModelError(place, "{0} does not fit in i32; write {0}.0 for a float", describe(value));
  return int32_t(value);
}

} // namespace

Expr Trace::constant(const Term &term, bool asFloats) {
  auto [shape, elements] = term.array();
  auto make = [&](auto convert) {
    auto values = llvm::map_to_vector(elements, convert);
    return layers::constant(builder, shape, ArrayRef(values));
  };
  if (asFloats || llvm::any_of(elements, [](Number n) { return n.isFloat(); }))
    return make([](Number n) { return float(n.value); });
  if (llvm::all_of(elements, [](Number n) { return n.kind == Number::Kind::Boolean; }))
    return make([](Number n) { return n.value != 0; });
  return make([&](Number n) { return toI32(term.place, n.value); });
}

Expr Trace::tensor(const Term &term) {
  if (const Expr *tensor = term.ifTensor())
    return *tensor;
  if (const BatchSize *batch = term.ifBatch()) {
    Expr rows = control("batch");
    return batch->multiple == 1 ? rows : rows * double(batch->multiple);
  }
  return constant(term, false);
}

Expr Trace::floats(const Term &term) {
  return term.ifNumber() || term.ifList() ? constant(term, true) : toFloat(tensor(term));
}

void Trace::checkNewOps(Place place) {
  auto first = lastChecked ? std::next(lastChecked->getIterator()) : body.begin();
  for (Operation &op : llvm::make_range(first, body.end())) {
    program.spend(place, kWorkPerOperation);
    for (Value result : op.getResults())
      require(place, layers::checkResult(result));
    lastChecked = &op;
  }
}

void Trace::removeDeadOps() {
  lastChecked = nullptr;
  Graph::removeDeadOps();
}

} // namespace nnc::frontend
