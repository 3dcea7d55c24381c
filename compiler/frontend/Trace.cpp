#include "compiler/frontend/Trace.h"

namespace nnc::frontend {
namespace {

int32_t toI32(Place place, double value) {
  if (value < INT32_MIN || value > INT32_MAX)
    throw ModelError(place, "{0} does not fit in i32; write {0}.0 for a float", describe(value));
  return int32_t(value);
}

/// At a batch of 1.
double elementsIn(ArrayRef<int64_t> shape) {
  double elements = 1;
  for (int64_t size : shape)
    elements *= double(staticFactor(size));
  return elements;
}

// Inside a function, only the size is limited. Views and maps there, such as the windows of a
// convolution, need no memory and may be larger.
void checkResult(Place place, Value result) {
  constexpr double kMaxViewElements = 0x1p40;
  ArrayRef<int64_t> shape = nn::typeOf(result).getShape();
  Operation *op = result.getDefiningOp();
  if (result.use_empty() || llvm::count_if(shape, isBatchAxis) > 1)
    return checkShape(place, shape);
  if (!op->hasTrait<nn::View>() && !isa<nn::MapOp>(op))
    return shape.size() > kMaxRank ? checkShape(place, staticElements(shape))
                                   : checkShape(place, shape);
  for (int64_t size : shape)
    checkShape(place, size);
  if (double elements = elementsIn(shape); elements > kMaxViewElements)
    throw ModelError(place,
                     "this runs through {} terms for each sample, and the limit is 2^40; use a "
                     "smaller window or input",
                     describe(elements));
}

} // namespace

Trace::Trace(Program &program, Block &body, Mode mode)
    : program(program), mode(mode), builder(program.module.getLoc(), program.module.getContext()),
      body(body) {
  builder.setInsertionPointToEnd(&body);
}

Expr Trace::read(nn::GlobalOp global) {
  Value &value = reads[global];
  if (!value)
    value = nn::read(builder, global).value();
  return {builder, value};
}

Expr Trace::constant(const Term &term, bool asFloats) {
  auto [shape, elements] = term.array();
  auto make = [&](Type element, auto convert) -> Expr {
    auto type = RankedTensorType::get(shape, element);
    auto values = llvm::map_to_vector(elements, convert);
    return {builder,
            nn::ConstantOp::create(builder, type, DenseElementsAttr::get(type, ArrayRef(values)))};
  };
  if (asFloats || llvm::any_of(elements, [](Number n) { return n.isFloat(); }))
    return make(builder.getF32Type(), [](Number n) { return float(n.value); });
  if (llvm::all_of(elements, [](Number n) { return n.kind == Number::Kind::Boolean; }))
    return make(builder.getI1Type(), [](Number n) { return n.value != 0; });
  return make(builder.getI32Type(), [&](Number n) { return toI32(term.place, n.value); });
}

Expr Trace::tensor(const Term &term) {
  if (const Expr *tensor = term.ifTensor())
    return *tensor;
  if (const BatchSize *batch = term.ifBatch()) {
    Expr rows = controlWord("batch");
    return batch->multiple == 1 ? rows : rows * double(batch->multiple);
  }
  return constant(term, false);
}

Expr Trace::floats(const Term &term) {
  return term.ifNumber() || term.ifList() ? constant(term, true) : toFloat(tensor(term));
}

Expr Trace::count(ArrayRef<int64_t> sizes) {
  double fixed = elementsIn(sizes);
  if (!hasBatch(sizes))
    return nn::scalar(builder, builder.getF32Type(), fixed);
  Expr rows = toFloat(controlWord("batch"));
  return fixed == 1 ? rows : rows * fixed;
}

void Trace::checkNewOps(Place place) {
  auto first = lastChecked ? std::next(lastChecked->getIterator()) : body.begin();
  for (Operation &op : llvm::make_range(first, body.end())) {
    program.spend(place, kWorkPerOperation);
    for (Value result : op.getResults())
      checkResult(place, result);
    lastChecked = &op;
  }
}

void Trace::removeDeadOps() {
  reads.clear();
  lastChecked = nullptr;
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(body)))
    if (isOpTriviallyDead(&op))
      op.erase();
}

llvm::SetVector<Value> sourcesOf(Value value) {
  llvm::SetVector<Value> sources;
  sources.insert(value);
  for (size_t next = 0; next < sources.size(); ++next)
    sources.insert_range(sources[next].getDefiningOp()->getOperands());
  return sources;
}

} // namespace nnc::frontend
