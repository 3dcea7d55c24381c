#include "passes/graph/Rates.h"

#include "dialects/nn/Evaluate.h"
#include "passes/graph/FloatBits.h"
#include "passes/graph/Vectorize.h"

#include "mlir/IR/IRMapping.h"

#include <cmath>

namespace nnc {
using namespace nn;
namespace {

// How far a few operations may be off on any device, relative to their operands.
constexpr double kRounding = 0x1p-19;

// The check looks at this many steps at a time, or fewer if that would take more elements.
constexpr int64_t kMostSamples = 1 << 16, kFewestSamples = 16, kMostElements = 1 << 26;

// A good constant, or a choice among such.
bool isAlwaysGood(Value rate) {
  SetVector<Value> choices;
  choices.insert(rate);
  for (size_t next = 0; next < choices.size(); ++next) {
    if (Operation *op = choices[next].getDefiningOp(); isMap(op, MapKind::Select))
      choices.insert_range(op->getOperands().drop_front());
    else if (double number = repeatedConstant(choices[next]).value_or(NAN);
             !std::isfinite(number) || number < 0)
      return false;
  }
  return true;
}

Expr isGoodRate(Expr rate) { return isFinite(rate) & (rate >= 0); }

/// The rate again, with 0 for each difference, sine or logarithm that rounding cannot tell from 0.
Expr withExactZeros(Expr rate) {
  using enum MapKind;
  ImplicitLocOpBuilder &builder = rate.builder();
  IRMapping copies;
  for (Operation *op : opsBehind(rate.value())) {
    Operation *copy = builder.clone(*op, copies);
    Expr y(builder, copy->getResult(0));
    if (!y.element().isF32() || !isMap(op, {Add, Sub, Sin, Cos, SinPi, CosPi, Log, Log2}))
      continue;
    Expr x(builder, copy->getOperand(0));
    Expr noise = kRounding * (isMap(op, {Log, Log2}) ? y.scalar(1) : map(Abs, x));
    copies.map(op->getResult(0), select(map(Abs, y) < noise, y.scalar(0), y).value());
  }
  return {builder, copies.lookup(rate.value())};
}

} // namespace

Value judgeRate(MinimizeOp goal) {
  if (isAlwaysGood(goal.getRate()))
    return nullptr;
  ImplicitLocOpBuilder builder(goal.getLoc(), goal);
  Expr written(builder, goal.getRate());
  Expr rate = select(isGoodRate(written), written, withExactZeros(written));
  goal.getRateMutable().assign(rate.value());
  return isGoodRate(rate).value();
}

// Samples the steps evenly, up to the very last. Where there are more steps than samples, each
// further round searches the gap before the first bad one.
void buildRateCheck(Value isGood, Globals &globals) {
  int64_t samples = kMostSamples;
  for (Operation *op : opsBehind(isGood)) {
    auto read = dyn_cast<ReadOp>(op);
    if (read && globals.lookup(read.getGlobal()).getRole() == Role::Input)
      return;
    samples = std::min(samples, kMostElements / typeOf(op->getResult(0)).getNumElements());
  }
  if (samples < kFewestSamples)
    return;

  Location loc = isGood.getLoc();
  auto builder = ImplicitLocOpBuilder::atBlockEnd(loc, globals.addEntry(loc, kCheckRate).getBody());
  GlobalOp step = globals.control("step");
  Expr first = read(builder, step), last = read(builder, globals.control("steps")) - 1;
  Expr zero = first.scalar(0), none = first.scalar(INT32_MAX), span = last - first;
  Expr isFound = span >= 0;
  for (int64_t longest = INT32_MAX; longest > 0; longest /= samples - 1) {
    Expr stride = -map(MapKind::FloorDiv, {-span, span.scalar(double(samples - 1))});
    Expr steps = last - map(MapKind::Max, {span - iota(builder, samples) * stride, zero});
    last = reduceAll(ReduceKind::Min, select(vectorize(isGood, step, steps), none, steps));
    isFound = isFound & (last != none);
    span = map(MapKind::Min, {map(MapKind::Max, {stride - 1, zero}), last - first});
  }
  write(globals.control(kBadRate), select(isFound, last + 1, zero));
}

} // namespace nnc
