// Lowers an entry on demand, from its outputs back to its inputs (Requests.h). A value that gets an
// array is stored by the first loop that uses it, if that visits each element once, and otherwise
// by loops of its own. Passes.td says what the pass needs and leaves.

#include "dialects/nn/Evaluate.h"
#include "dialects/nn/Expr.h"
#include "dialects/nn/Loops.h"
#include "passes/analysis/Indexing.h"
#include "passes/analysis/Rows.h"
#include "passes/graph/Chunks.h"
#include "passes/sample/Passes.h"
#include "passes/sample/Requests.h"
#include "passes/thread/Passes.h"
#include "passes/thread/ScalarCode.h"

#include "llvm/ADT/TypeSwitch.h"

namespace nnc {

#define GEN_PASS_DEF_LOWERTOSAMPLEPASS
#include "passes/sample/Passes.h.inc"

namespace {

using namespace sample;
using thread::Number;

/// The order of a function's scalar arguments.
constexpr StringRef kScalarOrder[] = {kRow, "batch", "step", "seed", "draws"};

Type registerTypeOf(Value value) { return registerType(nn::typeOf(value).getElementType()); }
int64_t sizeOf(Value value) { return staticSize(shapeOf(value)); }

/// In a loop's value, the axis of a sample's rows follows the batch.
int64_t rowAxisOf(Value value) {
  return llvm::find(shapeOf(value), nn::kBatch) - shapeOf(value).begin() + 1;
}

/// The writes of outputs and the ops that they need, in order.
SmallVector<Operation *> neededOps(nn::EntryOp entry, const SymbolTable &symbols) {
  SetVector<Operation *> used;
  for (nn::WriteOp write : entry.getOps<nn::WriteOp>())
    if (symbols.lookup<nn::GlobalOp>(write.getGlobal()).getRole() == nn::Role::Output)
      used.insert(write);
  for (size_t next = 0; next < used.size(); ++next) {
    for (Value operand : used[next]->getOperands())
      used.insert(operand.getDefiningOp());
    if (auto start = dyn_cast<nn::PreviousOp>(used[next]))
      used.insert(nn::carryOf(start));
  }
  return llvm::filter_to_vector(llvm::make_pointer_range(*entry.getBody()),
                                [&](Operation *op) { return used.contains(op); });
}

bool mixesRows(Operation *op) {
  if (crossesRows(op) && !isa<nn::IotaOp>(op))
    return true;
  auto isBatched = [](Value value) { return hasBatch(shapeOf(value)); };
  return llvm::any_of(op->getOperands(), isBatched) && !llvm::all_of(op->getResults(), isBatched);
}

/// Reports the first of `ops` that one sample's code cannot compute.
LogicalResult checkOps(ArrayRef<Operation *> ops) {
  for (Operation *op : ops) {
    if (isa<nn::PositionsOp, nn::RanksOp>(op))
      return emitError(op->getLoc(), "'compact' packs the rows of a whole batch, but a function "
                                     "sees only one sample; use where(mask, x, 0)");
    if (mixesRows(op)) {
      InFlightDiagnostic error = emitError(op->getLoc());
      error << "this, or a grad() of it, combines all rows of the batch, but a function sees only "
               "one sample";
      error.attachNote() << "keep axis 0 out of reductions and products, or start the function "
                            "after this step, with an entry that has 'from' and 'to'";
      return error;
    }
    if (!isView(op) && !isa<nn::ReadOp, nn::WriteOp, nn::ConstantOp, nn::IotaOp, nn::MapOp,
                            nn::ReduceOp, nn::ContractOp, nn::GatherOp, nn::ScatterOp, nn::PickOp,
                            nn::LoopOp, nn::PreviousOp, nn::CarryOp, FilterOp>(op))
      return op->emitOpError("cannot be part of a function for one sample");
  }
  return success();
}

/// The values that take only a few maps of iotas and constants, such as a causal mask. Computing
/// one again is better than storing it.
DenseSet<Value> findCheapValues(ArrayRef<Operation *> ops) {
  constexpr int kFewMaps = 8;
  DenseMap<Value, int> maps;
  for (Operation *op : ops) {
    if (!isa<nn::IotaOp, nn::LoopOp, nn::MapOp, nn::BroadcastOp, nn::ReshapeOp, nn::PermuteOp>(op))
      continue;
    int count = isa<nn::MapOp>(op);
    for (Value operand : op->getOperands())
      count += nn::repeatedConstant(operand) ? 0 : maps.lookup_or(operand, kFewMaps + 1);
    if (count <= kFewMaps)
      maps[op->getResult(0)] = count;
  }
  return {llvm::from_range, llvm::make_first_range(maps)};
}

/// A constant's elements as f32 or i32. Infinities and NaNs have no literals, so floats that
/// include one are given as their bits.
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
  /// `ops` are those of `entry` that are needed, and `kernel` is empty. Tables go before `entry`.
  Lowering(nn::EntryOp entry, ArrayRef<Operation *> ops, thread::KernelOp kernel,
           SymbolTable &symbols, Vectors kind)
      : entry(entry), kernel(kernel), symbols(symbols), ops(ops), cheap(findCheapValues(ops)),
        vectors(findVectors(ops, kind, symbols)), nests(kernel), requests(nests) {}

  void run() {
    declareArguments();
    for (ArrayRef<Operation *> rest = ops; !rest.empty();) {
      if (auto carry = dyn_cast<nn::CarryOp>(rest.back()); carry && sizeOf(nn::loopOf(carry)) > 1) {
        SetVector<Operation *> members = nn::membersOf(nn::loopOf(carry));
        lowerLoop(nn::loopOf(carry), members.getArrayRef());
        rest = rest.take_front(llvm::find(rest, members.front()) - rest.begin());
      } else {
        lower(rest.consume_back());
      }
    }
    requests.close();
    kernel.setWritable(llvm::map_to_vector(memories, [](Operation *memory) {
      auto global = dyn_cast<nn::GlobalOp>(memory);
      return global && global.getRole() == nn::Role::Output;
    }));
  }

  /// Adds the op that says what the kernel's arguments are.
  void createFunction(OpBuilder &outside) {
    auto names = llvm::map_to_vector(
        memories, [](Operation *memory) -> Attribute { return SymbolRefAttr::get(memory); });
    FunctionOp::create(outside, kernel.getLoc(), kernel.getSymName(), outside.getArrayAttr(names),
                       outside.getStrArrayAttr(scalars));
  }

private:
  void lower(Operation *op) {
    if (auto write = dyn_cast<nn::WriteOp>(op)) {
      startAt(op);
      return copy(write.getValue(), memoryOf(globalOf(write)));
    }
    if (isa<nn::CarryOp>(op))
      return;
    Value value = op->getResult(0);
    if (isa<nn::PreviousOp>(op)) // A loop of one step is straight code.
      requests.answer(
          value, [&](const Indices &) { return nests.constant(registerTypeOf(value), 0).value(); });
    else if (vectors.contains(value))
      lowerVector(op);
    else if (requests.countOf(value) != 0)
      answerFrom(deservesArray(op) ? fillArray(op) : nullptr, value);
  }

  /// With no array, each element is computed where it is wanted.
  void answerFrom(Value array, Value value) {
    requests.answer(value, [&](const Indices &indices) {
      return array ? load(array, positionIn(value, indices), registerTypeOf(value))
                   : compute(value.getDefiningOp(), indices);
    });
  }

  //===--- Vectors ---===//

  void lowerVector(Operation *op) {
    Value value = op->getResult(0);
    startAt(op);
    Type type = vectorTypeOf(value);
    Value vector;
    if (auto product = dyn_cast<nn::ContractOp>(op)) {
      Strided matrix = *Strided::of(product.getRhs());
      int64_t summed = product.getRhsAxes().front();
      vector = ProductOp::create(builder, type, vectorOf(product.getLhs(), false), memoryOf(matrix),
                                 matrix.offset, matrix.strides[summed], matrix.strides[1 - summed]);
    } else {
      auto inputs =
          llvm::map_to_vector(op->getOperands(), [&](Value x) { return vectorOf(x, true); });
      vector =
          ApplyOp::create(builder, type, stringifyMapKind(cast<nn::MapOp>(op).getKind()), inputs);
    }
    if (requests.countOf(value) != 0) {
      Value array = declareArray(value, builder);
      StoreVectorOp::create(builder, vector, array);
      answerFrom(array, value);
    }
    if (Value placeholder = wantedVectors.lookup(value))
      placeholder.getDefiningOp()->setOperands(vector);
  }

  Type vectorTypeOf(Value row) { return RankedTensorType::get(sizeOf(row), builder.getF16Type()); }

  /// `findVectors` has checked the biases of a map.
  Value vectorOf(Value row, bool isForMap) {
    Type type = vectorTypeOf(row);
    if (vectors.contains(row)) {
      Value &wanted = wantedVectors[row];
      return wanted ? wanted : wanted = requests.placeholder(type)->getResult(0);
    }
    if (std::optional<double> number = nn::repeatedConstant(row); isForMap && number)
      return SplatOp::create(builder, type, APFloat(*number));
    if (std::optional<Strided> bias = Strided::of(row); isForMap && bias)
      return LoadVectorOp::create(builder, type, memoryOf(*bias), bias->offset);
    Value array = declareArray(row, builder);
    copy(row, array);
    return LoadVectorOp::create(builder, type, array, 0);
  }

  Value memoryOf(const Strided &weights) {
    auto constant = dyn_cast<nn::ConstantOp>(weights.source);
    return constant ? argument(constant, [&] { return declareTable(constant); })
                    : memoryOf(globalOf(cast<nn::ReadOp>(weights.source)));
  }

  //===--- Loops ---===//

  /// While a loop's body is lowered. Its arrays then hold one row of its values.
  struct Step {
    scf::ForOp loop;
    Index row;
  };

  /// An array's shape, in which only the axis of a loop's rows differs from the value's.
  nn::Shape storedShape(Value value) const {
    nn::Shape shape = shapeInSample(value);
    if (step)
      shape[rowAxisOf(value)] = 1;
    return shape;
  }

  Index positionIn(Value value, Indices indices) const {
    if (step)
      indices[rowAxisOf(value)] = Index();
    return flatten(indices, storedShape(value));
  }

  /// Visits the elements that an array of `value` holds.
  void forEachStored(Value value, function_ref<void(const Indices &)> body) {
    nests.forEach(storedShape(value), [&](Indices indices) {
      if (step)
        indices[rowAxisOf(value)] = step->row;
      body(indices);
    });
  }

  Value declareArray(Value value, OpBuilder place) {
    return thread::SharedOp::create(place, value.getLoc(), place.getType<thread::SharedType>(),
                                    llvm::product_of(storedShape(value)), registerTypeOf(value));
  }

  void lowerLoop(nn::LoopOp loop, ArrayRef<Operation *> members) {
    int64_t rows = sizeOf(loop), steps = int64_t(loop.getSteps());
    startAt(loop);
    scf::ForOp counting = nests.loop(rows);
    OpBuilder before(counting);
    Index turn = nests.variable(counting.getInductionVar(), rows);
    Index row = loop.getReverse() ? turn * -1 + (rows - 1) : turn;

    // What is read after the loop is stored whole, or only the last row if that is all that is
    // read.
    SmallVector<std::tuple<Value, Value, bool>> liveOuts;
    Index lastRow(loop.getReverse() ? 0 : rows - 1);
    for (Operation *op : members) {
      Value value = op->getNumResults() == 1 ? op->getResult(0) : nullptr;
      if (!value || requests.countOf(value) == 0)
        continue;
      bool isWhole = !requests.areAllAt(value, rowAxisOf(value), lastRow);
      step = isWhole ? std::nullopt : std::optional<Step>({counting, row});
      answerFrom(std::get<1>(liveOuts.emplace_back(value, declareArray(value, before), isWhole)),
                 value);
    }

    step = {counting, row};
    llvm::MapVector<Value, Value> carried;
    for (auto carry : llvm::make_filter_range(members, llvm::IsaPred<nn::CarryOp>))
      carried[carry->getOperand(0)] = declareArray(carry->getOperand(0), before);
    auto fill = [&](Value value, Value array, function_ref<Value(const Indices &)> element) {
      forEachStored(value,
                    [&](const Indices &at) { store(element(at), array, positionIn(value, at)); });
    };
    for (auto [previous, array] : carried) {
      Type type = registerTypeOf(previous);
      Value next = declareArray(previous, before);
      builder.setInsertionPoint(counting);
      fill(previous, array, [&](const Indices &) { return nests.constant(type, 0).value(); });
      builder.setInsertionPoint(counting.getBody()->getTerminator());
      Value goesOn = steps == rows
                         ? nullptr
                         : (nests.emit(turn + 1).apply<arith::RemUIOp>(double(steps)) != 0).value();
      fill(previous, array, [&](const Indices &at) {
        return masked(goesOn, load(next, positionIn(previous, at), type), 0);
      });
      startAt(loop);
      Value passed = nn::carryOf(previous.getDefiningOp<nn::PreviousOp>()).getNext();
      fill(previous, next, [&](const Indices &at) { return requests.at(passed, at); });
    }
    for (auto [value, array, isWhole] : liveOuts) {
      startAt(value.getDefiningOp());
      forEachStored(value, [&](const Indices &at) {
        store(requests.at(value, at), array,
              isWhole ? flatten(at, shapeInSample(value)) : positionIn(value, at));
      });
    }
    for (Operation *op : llvm::reverse(members))
      if (isa<nn::PreviousOp>(op))
        answerFrom(carried.lookup(op->getResult(0)), op->getResult(0));
      else
        lower(op);
    step.reset();
  }

  //===--- Memory ---===//

  nn::GlobalOp globalOf(auto access) { return symbols.lookup<nn::GlobalOp>(access.getGlobal()); }

  // Inputs and parameters keep the model's order, and outputs follow. Tables are added on demand.
  void declareArguments() {
    DenseSet<Operation *> reads;
    for (Operation *op : ops) {
      if (auto read = dyn_cast<nn::ReadOp>(op))
        reads.insert(globalOf(read));
      if (isa<nn::IotaOp>(op) && hasBatch(shapeOf(op->getResult(0))))
        scalars = {kRow};
    }
    for (nn::GlobalOp global : entry->getBlock()->getOps<nn::GlobalOp>()) {
      if (!reads.contains(global))
        continue;
      if (global.getRole() == nn::Role::Control)
        scalars.push_back(global.getLabel());
      else
        memoryOf(global);
    }
    std::ranges::sort(scalars, {}, [](StringRef name) { return llvm::find(kScalarOrder, name); });
    for (Operation *op : ops)
      if (auto write = dyn_cast<nn::WriteOp>(op))
        memoryOf(globalOf(write));
  }

  /// The kernel's argument for a global or a constant. `declare` gives its symbol the first time.
  BlockArgument argument(Operation *key, function_ref<Operation *()> declare) {
    BlockArgument &memory = arguments[key];
    if (!memory) {
      memories.push_back(declare());
      memory = kernel.getBody()->addArgument(builder.getType<thread::BufferType>(), key->getLoc());
    }
    return memory;
  }

  Value memoryOf(nn::GlobalOp global) {
    return argument(global, [&] { return global.getOperation(); });
  }

  Operation *declareTable(nn::ConstantOp op) {
    OpBuilder outside(entry);
    auto label = op->getAttrOfType<StringAttr>(kLabel);
    auto table =
        TableOp::create(outside, op.getLoc(), "table", label ? label.getValue() : "", tableOf(op));
    symbols.insert(table);
    return table;
  }

  Value scalar(StringRef name) {
    return thread::LaunchConstantOp::create(builder, builder.getI32Type(),
                                            llvm::find(scalars, name) - scalars.begin());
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
    // Computed in place, an element of a concatenation costs one of each operand.
    return requests.runsOf(value) + isa<nn::ConcatOp>(op) > sizeOf(value);
  }

  void startAt(Operation *op) {
    builder.setLoc(op->getLoc());
    requests.startEarlier(step ? step->loop.getBody() : kernel.getBody());
  }

  Value fillArray(Operation *op) {
    Value value = op->getResult(0), array;
    auto computeAndKeep = [&](const Indices &indices) {
      Value element = compute(op, indices);
      store(element, array, positionIn(value, indices));
      return element;
    };
    if (!step && !isa<nn::ConcatOp, nn::ScatterOp>(op) &&
        requests.answerFirst(value, [&](const Indices &indices, Operation *loop) {
          array = declareArray(value, OpBuilder(loop));
          return computeAndKeep(indices);
        }))
      return array;

    startAt(op);
    array = declareArray(value, step ? OpBuilder(step->loop) : OpBuilder(builder));
    if (auto concat = dyn_cast<nn::ConcatOp>(op); concat && !step)
      concatInto(concat, array);
    else if (auto scatter = dyn_cast<nn::ScatterOp>(op))
      scatterInto(scatter, array);
    else
      forEachStored(value, computeAndKeep);
    return array;
  }

  /// Stores each element of `value` where `place` puts its row-major position.
  void copy(Value value, Value memory, function_ref<Index(const Index &)> place = nullptr) {
    // Looping over the axes from before a reshape needs no division.
    while (auto reshape = value.getDefiningOp<nn::ReshapeOp>())
      value = reshape.getInput();
    nn::Shape shape = shapeInSample(value);
    nests.forEach(shape, [&](const Indices &indices) {
      Index position = flatten(indices, shape);
      store(requests.at(value, indices), memory, place ? place(position) : position);
    });
  }

  void concatInto(nn::ConcatOp op, Value array) {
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
    if (step)
      forEachStored(op, [&](const Indices &at) {
        store(requests.at(op.getTable(), at), array, positionIn(op, at));
      });
    else
      copy(op.getTable(), array);
    for (auto [updates, rows] : llvm::zip_equal(op.getUpdates(), op.getIndices()))
      forEachStored(updates, [&](const Indices &indices) {
        auto [place, isInside] = inTable(op.getTable(), rows, op.getGroups(), indices);
        Value term = masked(isInside, requests.at(updates, indices), 0);
        Index position = positionIn(op, place);
        Number sum = nests.number(load(array, position, term.getType())) + nests.number(term);
        store(sum.value(), array, position);
      });
  }

  //===--- One element ---===//

  Value compute(Operation *op, const Indices &indices) {
    // A load or a constant takes the location of its user, whose line the printer quotes.
    if (op->getNumOperands() != 0)
      builder.setLoc(op->getLoc());
    return TypeSwitch<Operation *, Value>(op)
        .Case<nn::ReadOp, nn::ConstantOp, nn::IotaOp, nn::MapOp, nn::ReduceOp, nn::ContractOp,
              nn::GatherOp, nn::PickOp, nn::LoopOp, nn::ShiftOp, nn::ConcatOp, FilterOp>(
            [&](auto typed) { return element(typed, indices); })
        .DefaultUnreachable("checkOps lets no other op through");
  }

  Value masked(Value condition, Value value, double otherwise) {
    return condition ? select(nests.number(condition), nests.number(value), otherwise).value()
                     : value;
  }

  Value element(nn::ReadOp op, const Indices &indices) {
    nn::GlobalOp global = globalOf(op);
    if (global.getRole() == nn::Role::Control)
      return scalar(global.getLabel());
    Value loaded = load(memoryOf(global), flatten(indices, shapeInSample(op)), registerTypeOf(op));
    // Range analysis takes a u8 to be below 256, but the caller passes 32 bits.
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
    BlockArgument memory = argument(op, [&] { return declareTable(op); });
    Type stored = cast<TableOp>(memories[memory.getArgNumber()]).getValues().getElementType();
    Number loaded = nests.number(load(memory, position, stored));
    return (stored == type ? loaded : type.isF32() ? loaded.floatFromBits() : loaded != 0).value();
  }

  Value element(nn::IotaOp op, const Indices &indices) {
    return hasBatch(shapeOf(op)) ? scalar(kRow) : nests.emit(indices.front()).value();
  }

  Value element(nn::LoopOp op, const Indices &indices) {
    return nests.emit(flatten(indices, shapeInSample(op)))
        .apply<arith::RemUIOp>(double(op.getSteps()))
        .value();
  }

  Value element(nn::PickOp op, const Indices &indices) {
    auto first = indices.begin() + op.getAxis(), last = first + nn::typeOf(op.getRows()).getRank();
    nn::Shape spanned(shapeOf(op.getInput()).slice(op.getAxis(), op.getSpan()));
    auto [row, isInside] = nests.bound(
        nests.number(requests.at(op.getRows(), Indices(first, last))), llvm::product_of(spanned));
    Indices place(indices.begin(), first);
    llvm::append_range(place, unflatten(row, spanned));
    place.insert(place.end(), last, indices.end());
    return masked(isInside, requests.at(op.getInput(), place), op.getFill().convertToDouble());
  }

  Value element(nn::MapOp op, const Indices &indices) {
    auto inputs = llvm::map_to_vector(op.getInputs(),
                                      [&](Value input) { return requests.at(input, indices); });
    return buildMap(builder, op.getKind(), inputs, nn::typeOf(op).getElementType());
  }

  /// The indices that have `inner` on `axes`, and `outer` on the other axes.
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

  /// Evaluates a `TableAccess`. Gives indices into the table that are in bounds, and whether the
  /// row really is; null if it always is.
  std::pair<Indices, Value> inTable(Value table, Value rows, uint64_t groups,
                                    const Indices &indices) {
    TableAccess access(table, rows, groups, indices);
    Value number = requests.at(rows, access.inRows());
    Nests::Bounded row = access.isInBounds()
                             ? Nests::Bounded{nests.variable(number, access.rowCount())}
                             : nests.bound(nests.number(number), access.rowCount());
    return {access.inTable(row.index), row.isInside};
  }

  Value element(nn::GatherOp op, const Indices &indices) {
    auto [place, isInside] = inTable(op.getTable(), op.getIndices(), op.getGroups(), indices);
    return masked(isInside, requests.at(op.getTable(), place), 0);
  }

  // The sampler repeats, so clamping keeps the coordinates between the outermost texels' centres.
  Value element(FilterOp op, const Indices &indices) {
    auto coordinate = [&](int64_t axis) {
      Indices at = indices;
      at.back() = Index(axis);
      Number x = nests.number(requests.at(op.getUv(), at));
      double margin = 0.5 / double(shapeOf(op.getTexture()).drop_back(axis + 1).back());
      return (op.getWrap() ? x : minimum(maximum(x, x.constant(margin)), x.constant(1 - margin)))
          .value();
    };
    Value texture = memoryOf(globalOf(op.getTexture().getDefiningOp<nn::ReadOp>()));
    Value u = coordinate(0), v = coordinate(1);
    return FilterChannelOp::create(builder, builder.getF32Type(), texture, u, v,
                                   nests.emit(indices.back()).value());
  }

  Value element(nn::ShiftOp op, const Indices &indices) {
    ShiftRead read = throughShift(op, indices);
    Nests::Bounded source;
    if (read.spacing == 1) {
      source = nests.bound(read.position, read.size);
    } else {
      Number position = nests.emit(read.position);
      source = nests.bound(position.apply<arith::DivUIOp>(double(read.spacing)), read.size);
      Number isWhole = position.apply<arith::RemUIOp>(double(read.spacing)) == 0;
      source.isInside = (nests.number(source.isInside) & isWhole).value();
    }
    return masked(source.isInside, requests.at(read.operand, read.at(indices, source.index)),
                  op.getFill().convertToDouble());
  }

  Value element(nn::ConcatOp op, const Indices &indices) {
    Value result;
    for (const ConcatRead &read : throughConcat(op, indices)) {
      auto [index, isInside] = nests.bound(read.position, read.size);
      Value value = requests.at(read.operand, read.at(indices, index));
      result = result ? arith::SelectOp::create(builder, isInside, value, result) : value;
    }
    return result;
  }

  nn::EntryOp entry;
  thread::KernelOp kernel;
  SymbolTable &symbols;
  ArrayRef<Operation *> ops;
  DenseSet<Value> cheap;
  DenseSet<Value> vectors;
  /// For each of those that emitted code uses, a placeholder.
  DenseMap<Value, Value> wantedVectors;
  Nests nests;
  ImplicitLocOpBuilder &builder = nests.builder;
  Requests requests;
  std::optional<Step> step;
  /// The global or table of each of the kernel's arguments.
  SmallVector<Operation *> memories;
  /// The name of each of its launch constants.
  SmallVector<StringRef> scalars;
  /// By the global or the constant.
  DenseMap<Operation *, BlockArgument> arguments;
};

LogicalResult lowerEntry(nn::EntryOp entry, SymbolTable &symbols, Vectors vectors) {
  nn::gatherLoops(*entry.getBody());
  SmallVector<Operation *> ops = neededOps(entry, symbols);
  if (failed(checkOps(ops)))
    return failure();

  OpBuilder builder(entry.getContext());
  builder.setInsertionPointAfter(entry);
  auto kernel =
      thread::KernelOp::create(builder, entry.getLoc(), entry.getSymName(), 1, ArrayRef<bool>());
  kernel.getBodyRegion().emplaceBlock();
  Lowering lowering(entry, ops, kernel, symbols, vectors);
  lowering.run();
  lowering.createFunction(builder);
  expandMath(kernel, thread::MathUnit::Present);
  symbols.erase(entry);
  symbols.insert(kernel);
  return success();
}

struct LowerToSamplePass : impl::LowerToSamplePassBase<LowerToSamplePass> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    auto entries = llvm::filter_to_vector(module.getOps<nn::EntryOp>(), [&](nn::EntryOp entry) {
      return label.empty() || entry.getLabel() == label;
    });
    if (entries.empty() && !label.empty()) {
      emitError(module.getLoc()) << "there is no entry '" << label << "'";
      return signalPassFailure();
    }
    SymbolTable symbols(module);
    for (nn::EntryOp entry : entries)
      if (failed(lowerEntry(entry, symbols, vectors)))
        return signalPassFailure();
  }
};

} // namespace
} // namespace nnc
