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
  if (const Size *size = term.ifSize())
    return valueOf(loopSteps && isBatchAxis(size->dim())
                       ? size->exactlyOver(*loopSteps).value_or(*size)
                       : *size);
  return constant(term, false);
}

Expr Trace::floats(const Term &term) {
  return term.ifNumber() || term.ifList() ? constant(term, true) : toFloat(tensor(term));
}

// A layer that `freeze` leaves nothing to learn, or whose statistics it names, acts as in
// inference.
Expr Trace::batchNorm(Expr x, const layers::BatchNormParameters &parameters,
                      layers::BatchNormOptions options) {
  auto frozen = [&](Expr value) { return program.frozen.contains(globalOf(value)); };
  if (mode == Mode::Inference || (frozen(parameters.weight) && frozen(parameters.bias)) ||
      frozen(parameters.runningMean) || frozen(parameters.runningVariance))
    return layers::batchNormInference(x, parameters, options);
  return layers::batchNormTraining(*this, x, parameters, options, statistics);
}

void Trace::checkNewOps(Place place) {
  auto first = lastChecked ? std::next(lastChecked->getIterator()) : body.begin();
  for (Operation &op : llvm::make_range(first, body.end())) {
    program.spend(place, kWorkPerOperation);
    for (Value result : op.getResults()) {
      require(place, layers::checkResult(result));
      for (int64_t size : nn::typeOf(result).getShape())
        if (!program.sizes.noteAxis(size, op.getLoc()))
          throw ModelError(place, "this needs an axis of {}, which is {} at the model's 'sizes'",
                           Size(size).describe(), Size(size).tuned());
    }
    lastChecked = &op;
  }
  for (const auto &[size, text] : std::exchange(needs, {}))
    if (!program.sizes.need({size, text, program.locate(place)}))
      throw ModelError(place, "{}, but the model's 'sizes' do not meet that", text);
}

void Trace::needAtMost(Place place, StringRef what, const Size &size, const Size &most) {
  Size room = most - size + 1;
  std::string text =
      formatText("{} is {}, and must be at most {}", what, size.describe(), most.describe());
  if (!room.constant())
    needAtLeastOne(room, text);
  else if (*room.constant() < 1)
    throw ModelError(place, "{}", text);
}

void Trace::removeDeadOps() {
  lastChecked = nullptr;
  Graph::removeDeadOps();
}

} // namespace nnc::frontend
