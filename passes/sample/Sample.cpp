// A value is computed in the loops that use it, unless that would compute an element twice. Then it
// gets an array, which the first of those loops fills if it meets each element once, and else loops
// of its own.

#include "passes/sample/Sample.h"

#include "dialects/nn/Evaluate.h"
#include "dialects/nn/Expr.h"
#include "dialects/nn/Globals.h"
#include "passes/analysis/Rows.h"
#include "passes/analysis/Intervals.h"
#include "passes/sample/Arrays.h"
#include "passes/sample/Requests.h"
#include "passes/sample/RowWise.h"
#include "passes/thread/Passes.h"
#include "passes/thread/ScalarCode.h"

#include "llvm/ADT/TypeSwitch.h"

namespace nnc::sample {
namespace {

using thread::Number;

constexpr StringRef kWordOrder[] = {kRow, "batch", "step", "seed", "draws"};

Type registerTypeOf(Value value) { return registerType(nn::typeOf(value).getElementType()); }
int64_t sizeOf(Value value) { return fusion::staticSize(fusion::shapeOf(value)); }

/// The writes of outputs and the ops that they need, in order.
SmallVector<Operation *> neededOps(nn::EntryOp entry, const nn::Globals &globals) {
  DenseSet<Operation *> used;
  SmallVector<Operation *> ops;
  for (Operation &op : llvm::reverse(*entry.getBody())) {
    auto write = dyn_cast<nn::WriteOp>(op);
    if (write ? globals.lookup(write.getGlobal()).getRole() != nn::Role::Output
              : !used.contains(&op))
      continue;
    ops.push_back(&op);
    for (Value operand : op.getOperands())
      used.insert(operand.getDefiningOp());
  }
  std::ranges::reverse(ops);
  return ops;
}

/// The values that a few maps make from positions and numbers, such as a causal mask.
DenseSet<Value> findCheapValues(ArrayRef<Operation *> ops) {
  constexpr int kFewMaps = 8;
  DenseMap<Value, int> maps;
  for (Operation *op : ops) {
    if (!isa<nn::IotaOp, nn::MapOp, nn::BroadcastOp, nn::ReshapeOp, nn::PermuteOp>(op))
      continue;
    int count = isa<nn::MapOp>(op);
    for (Value operand : op->getOperands())
      count += nn::repeatedConstant(operand) ? 0 : maps.lookup_or(operand, kFewMaps + 1);
    if (count <= kFewMaps)
      maps[op->getResult(0)] = count;
  }
  return {llvm::from_range, llvm::make_first_range(maps)};
}

/// A constant's elements as f32 or i32. Floats are given by their bits if one has no literal.
DenseElementsAttr tableOf(nn::ConstantOp op) {
  Builder builder(op);
  auto values = cast<DenseElementsAttr>(op.getValue());
  if (!isa<FloatType>(values.getElementType()))
    return values.mapValues(builder.getI32Type(), [](const APInt &x) { return x.zext(32); });
  bool areFinite = true;
  DenseElementsAttr floats = values.mapValues(builder.getF32Type(), [&](const APFloat &x) {
    areFinite &= x.isFinite();
    return APInt::floatToBits(x.convertToFloat());
  });
  return areFinite ? floats : floats.bitcast(builder.getI32Type());
}

class Lowering {
public:
  Lowering(Function &function, const nn::Globals &globals, ArrayRef<Operation *> ops)
      : function(function), kernel(*function.kernel), globals(globals), ops(ops),
        cheap(findCheapValues(ops)), nests(kernel), requests(nests) {}

  void run(ModuleOp module) {
    declareArguments(module);
    for (Operation *op : llvm::reverse(ops)) {
      if (auto write = dyn_cast<nn::WriteOp>(op)) {
        startAt(op);
        copy(write.getValue(), memoryOf(globals.lookup(write.getGlobal())));
        continue;
      }
      Value value = op->getResult(0);
      if (requests.countOf(value) == 0)
        continue;
      Value array = deservesArray(op) ? fillArray(op) : nullptr;
      requests.answer(value, [&](const Indices &indices) {
        return array ? load(array, flatten(indices, shapeInSample(value)), registerTypeOf(value))
                     : compute(op, indices);
      });
    }
    requests.close();
  }

private:
  //===--- Memory ---===//

  void declareArguments(ModuleOp module) {
    DenseSet<Operation *> reads;
    for (Operation *op : ops) {
      if (auto read = dyn_cast<nn::ReadOp>(op))
        reads.insert(globals.lookup(read.getGlobal()));
      if (isa<nn::IotaOp>(op) && fusion::hasBatch(fusion::shapeOf(op->getResult(0))))
        function.words = {kRow};
    }
    for (nn::GlobalOp global : module.getOps<nn::GlobalOp>()) {
      if (!reads.contains(global))
        continue;
      if (global.getRole() == nn::Role::Control)
        function.words.push_back(global.getLabel());
      else
        memoryOf(global);
    }
    std::ranges::sort(function.words, {},
                      [](StringRef word) { return llvm::find(kWordOrder, word); });
    for (Operation *op : ops)
      if (auto write = dyn_cast<nn::WriteOp>(op))
        memoryOf(globals.lookup(write.getGlobal()));
  }

  Value argument(Operation *key, function_ref<Memory()> describe) {
    Value &memory = arguments[key];
    if (!memory) {
      function.memories.push_back(describe());
      memory = kernel.getBody()->addArgument(builder.getType<thread::BufferType>(), key->getLoc());
    }
    return memory;
  }

  Value memoryOf(nn::GlobalOp global) {
    return argument(global, [&] { return Memory{global}; });
  }

  Value word(StringRef name) {
    return thread::LaunchConstantOp::create(builder, builder.getI32Type(),
                                  llvm::find(function.words, name) - function.words.begin());
  }

  Value load(Value memory, const Index &position, Type type) {
    return thread::LoadOp::create(builder, type, memory, nests.emit(position).value(), 0, nullptr);
  }

  void store(Value element, Value memory, const Index &position) {
    thread::StoreOp::create(builder, element, memory, nests.emit(position).value(), 0, nullptr);
  }

  //===--- Values that are stored ---===//

  bool deservesArray(Operation *op) {
    // Each request that is answered in place is another copy of the code.
    constexpr size_t kMostCopies = 64;
    Value value = op->getResult(0);
    if (isa<nn::ReadOp, nn::ConstantOp, nn::ShiftOp>(op) || cheap.contains(value))
      return false;
    if (isa<nn::ScatterOp>(op) || requests.countOf(value) > kMostCopies)
      return true;
    // An element of a join would compute each of its parts.
    return requests.runsOf(value) + isa<nn::ConcatOp>(op) > sizeOf(value);
  }

  void startAt(Operation *op) {
    builder.setLoc(op->getLoc());
    requests.startEarlier(kernel);
  }

  Value fillArray(Operation *op) {
    Value value = op->getResult(0), array;
    nn::Shape shape = shapeInSample(value);
    auto declare = [&](OpBuilder place) {
      array = thread::SharedOp::create(place, op->getLoc(), place.getType<thread::SharedType>(),
                                       sizeOf(value), registerTypeOf(value));
    };
    auto computeAndKeep = [&](const Indices &indices) {
      Value element = compute(op, indices);
      store(element, array, flatten(indices, shape));
      return element;
    };
    if (!isa<nn::ConcatOp, nn::ScatterOp>(op) &&
        requests.answerFirst(value, [&](const Indices &indices, Operation *loop) {
          declare(OpBuilder(loop));
          return computeAndKeep(indices);
        }))
      return array;

    startAt(op);
    declare(builder);
    if (auto concat = dyn_cast<nn::ConcatOp>(op))
      joinInto(concat, array);
    else if (auto scatter = dyn_cast<nn::ScatterOp>(op))
      scatterInto(scatter, array);
    else
      nests.forEach(shape, computeAndKeep);
    return array;
  }

  /// Stores each element of `value` where `place` puts its row-major position.
  void copy(Value value, Value memory, function_ref<Index(const Index &)> place = nullptr) {
    // Loops over the axes that a value was made with need no division.
    while (auto reshape = value.getDefiningOp<nn::ReshapeOp>())
      value = reshape.getInput();
    nn::Shape shape = shapeInSample(value);
    nests.forEach(shape, [&](const Indices &indices) {
      Index position = flatten(indices, shape);
      store(requests.at(value, indices), memory, place ? place(position) : position);
    });
  }

  void joinInto(nn::ConcatOp op, Value array) {
    int64_t begin = 0;
    for (Value part : op.getInputs()) {
      copy(part, array, [&](const Index &position) {
        Indices indices = unflatten(position, shapeInSample(part));
        indices[op.getAxis()] = indices[op.getAxis()] + begin;
        return flatten(indices, shapeInSample(op));
      });
      begin += shapeInSample(part)[op.getAxis()];
    }
  }

  void scatterInto(nn::ScatterOp op, Value array) {
    copy(op.getTable(), array);
    for (auto [updates, rows] : llvm::zip_equal(op.getUpdates(), op.getIndices()))
      nests.forEach(shapeInSample(updates), [&](const Indices &indices) {
        auto [place, isInside] = inTable(op.getTable(), rows, op.getGroups(), indices);
        Value term = masked(isInside, requests.at(updates, indices), 0);
        Index position = flatten(place, shapeInSample(op));
        Number sum = nests.number(load(array, position, term.getType())) + nests.number(term);
        store(sum.value(), array, position);
      });
  }

  //===--- One element ---===//

  Value compute(Operation *op, const Indices &indices) {
    // A read belongs to the line that uses it.
    if (op->getNumOperands() != 0)
      builder.setLoc(op->getLoc());
    return TypeSwitch<Operation *, Value>(op)
        .Case<nn::ReadOp, nn::ConstantOp, nn::IotaOp, nn::MapOp, nn::ReduceOp, nn::ContractOp,
              nn::GatherOp, nn::ShiftOp, nn::ConcatOp>(
            [&](auto typed) { return element(typed, indices); })
        .DefaultUnreachable("inference has no other ops");
  }

  Value masked(Value condition, Value value, double otherwise) {
    return condition ? select(nests.number(condition), nests.number(value), otherwise).value()
                     : value;
  }

  Value element(nn::ReadOp op, const Indices &indices) {
    nn::GlobalOp global = globals.lookup(op.getGlobal());
    if (global.getRole() == nn::Role::Control)
      return word(global.getLabel());
    Value loaded = load(memoryOf(global), flatten(indices, shapeInSample(op)), registerTypeOf(op));
    // Lookups count on a byte's range, and a caller passes a whole word.
    return nn::typeOf(op).getElementType().isInteger(8) ? (nests.number(loaded) & 255).value()
                                                        : loaded;
  }

  Value element(nn::ConstantOp op, const Indices &indices) {
    Index position = flatten(indices, shapeInSample(op));
    Type type = registerTypeOf(op);
    if (position.isConstant()) {
      Attribute number = op.getValue().getValues<Attribute>()[position.constant()];
      return nests.constant(type, nn::numberOf(number)).value();
    }
    auto memory = cast<BlockArgument>(argument(op, [&] {
      auto label = op->getAttrOfType<StringAttr>(kLabel);
      return Memory{.table = tableOf(op), .label = label ? label.getValue() : ""};
    }));
    Type stored = function.memories[memory.getArgNumber()].table.getElementType();
    Number loaded = nests.number(load(memory, position, stored));
    return (stored == type ? loaded : type.isF32() ? loaded.floatFromBits() : loaded != 0).value();
  }

  Value element(nn::IotaOp op, const Indices &indices) {
    return fusion::hasBatch(fusion::shapeOf(op)) ? word(kRow) : nests.emit(indices.front()).value();
  }

  Value element(nn::MapOp op, const Indices &indices) {
    auto inputs = llvm::map_to_vector(op.getInputs(),
                                      [&](Value input) { return requests.at(input, indices); });
    return buildMap(builder, op.getKind(), inputs, nn::typeOf(op).getElementType());
  }

  /// The indices in `operand` that has `inner` on `axes`, and `outer` on the others.
  static Indices interleave(ArrayRef<int64_t> axes, const Indices &inner, ArrayRef<Index> outer) {
    Indices indices(inner.size() + outer.size());
    for (auto [axis, index] : llvm::zip_equal(axes, inner))
      indices[axis] = index;
    for (auto [axis, index] : llvm::zip_equal(nn::otherAxes(std::ssize(indices), axes), outer))
      indices[axis] = index;
    return indices;
  }

  Value element(nn::ReduceOp op, const Indices &indices) {
    Type type = registerTypeOf(op);
    return nests.fold(nn::picked(shapeInSample(op.getInput()), op.getAxes()),
                      arith::ConstantOp::create(builder, identityOf(op.getKind(), type)),
                      [&](const Indices &inner, Value total) {
                        Value term =
                            requests.at(op.getInput(), interleave(op.getAxes(), inner, indices));
                        return buildMap(builder, combinerOf(op.getKind()), {total, term}, type);
                      });
  }

  Value element(nn::ContractOp op, const Indices &indices) {
    nn::Shape lhsShape = shapeInSample(op.getLhs());
    auto split = indices.begin() + (std::ssize(lhsShape) - std::ssize(op.getLhsAxes()));
    Indices left(indices.begin(), split), right(indices.begin(), indices.begin() + op.getGroups());
    right.insert(right.end(), split, indices.end());
    auto addProduct = [&](const Indices &inner, Value sum) {
      Value a = requests.at(op.getLhs(), interleave(op.getLhsAxes(), inner, left));
      Value b = requests.at(op.getRhs(), interleave(op.getRhsAxes(), inner, right));
      return multiplyAdd(nests.number(a), nests.number(b), nests.number(sum)).value();
    };
    return nests.fold(nn::picked(lhsShape, op.getLhsAxes()),
                      nests.constant(builder.getF32Type(), 0).value(), addProduct);
  }

  /// The place in a gather's or scatter's table of the element at `indices` of its other side, and
  /// whether that is in range; null if it always is.
  std::pair<Indices, Value> inTable(Value table, Value rows, uint64_t groups,
                                    const Indices &indices) {
    auto rest = indices.begin() + nn::typeOf(rows).getRank();
    int64_t size = shapeInSample(table)[groups];
    Value number = requests.at(rows, Indices(indices.begin(), rest));
    Nests::Bounded row = intervalOf(rows).isWithin(size)
                             ? Nests::Bounded{nests.variable(number, size)}
                             : nests.bound(nests.number(number), size);
    Indices place(indices.begin(), indices.begin() + int64_t(groups));
    place.push_back(row.index);
    place.insert(place.end(), rest, indices.end());
    return {place, row.isInside};
  }

  Value element(nn::GatherOp op, const Indices &indices) {
    auto [place, isInside] = inTable(op.getTable(), op.getIndices(), op.getGroups(), indices);
    return masked(isInside, requests.at(op.getTable(), place), 0);
  }

  Value element(nn::ShiftOp op, Indices indices) {
    nn::Shift by = nn::Shift::of(op);
    int64_t size = shapeInSample(op.getInput())[by.axis];
    Index place = indices[by.axis] * by.stride + indices[by.tap] * by.dilation + by.offset;
    Nests::Bounded source;
    if (by.spacing == 1) {
      source = nests.bound(place, size);
    } else {
      Number position = nests.emit(place);
      source = nests.bound(position.apply<arith::DivUIOp>(double(by.spacing)), size);
      Number isWhole = position.apply<arith::RemUIOp>(double(by.spacing)) == 0;
      source.isInside = (nests.number(source.isInside) & isWhole).value();
    }
    indices[by.axis] = source.index;
    return masked(source.isInside, requests.at(op.getInput(), indices), by.fill);
  }

  Value element(nn::ConcatOp op, const Indices &indices) {
    Value result;
    int64_t begin = 0;
    for (Value part : op.getInputs()) {
      int64_t size = shapeInSample(part)[op.getAxis()];
      Index local = indices[op.getAxis()] - std::exchange(begin, begin + size);
      if (local.max() < 0 || local.min() >= size)
        continue;
      auto [index, isInside] = nests.bound(local, size);
      Indices inPart = indices;
      inPart[op.getAxis()] = index;
      Value value = requests.at(part, inPart);
      result = result ? arith::SelectOp::create(builder, isInside, value, result) : value;
    }
    return result;
  }

  Function &function;
  thread::KernelOp kernel;
  const nn::Globals &globals;
  ArrayRef<Operation *> ops;
  DenseSet<Value> cheap;
  Nests nests;
  ImplicitLocOpBuilder &builder = nests.builder;
  Requests requests;
  /// By the global or the constant.
  DenseMap<Operation *, Value> arguments;
};

} // namespace

FailureOr<Function> lowerEntry(nn::EntryOp entry) {
  auto module = entry->getParentOfType<ModuleOp>();
  nn::Globals globals(module);
  SmallVector<Operation *> ops = neededOps(entry, globals);
  if (failed(checkRowWise(ops)))
    return failure();

  OpBuilder builder(entry.getContext());
  auto kernel =
      thread::KernelOp::create(builder, entry.getLoc(), entry.getSymName(), 1, ArrayRef<bool>());
  kernel.getBodyRegion().emplaceBlock();
  Function function{kernel};
  Lowering(function, globals, ops).run(module);
  kernel.setWritable(llvm::map_to_vector(function.memories, [](Memory memory) {
    return memory.global && memory.global.getRole() == nn::Role::Output;
  }));
  expandMath(kernel, thread::MathUnit::Present);

  FailureOr<int64_t> bytes = reuseArrays(kernel);
  if (failed(bytes))
    return failure();
  function.localBytes = *bytes;
  return function;
}

} // namespace nnc::sample
