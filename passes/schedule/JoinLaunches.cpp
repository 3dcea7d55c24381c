// A tiny training step takes less time than a launch does. So a program that was planned for one
// workgroup becomes a persistent kernel: its launches in a loop, with a barrier after each, whose
// trip count is the only launch constant. A program that would not fit the device is dropped.
// Needs: tile code whose kernels have equal threads. Leaves: `residents`, for KeepInShared.cpp.

#include "dialects/nn/Ops.h"
#include "passes/analysis/IntervalArithmetic.h"
#include "passes/schedule/Footprint.h"
#include "passes/schedule/Latency.h"
#include "passes/schedule/Rewrites.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

namespace nnc {
namespace {
using thread::KernelOp;
using thread::LaunchOp;
using thread::ResidentAttr;

/// Whether a map is among those that compute a trip count: a clamp, or unsigned arithmetic.
bool isCounting(nn::MapKind kind, Interval x, Interval y) {
  using enum nn::MapKind;
  return kind == Min || kind == Max ||
         (llvm::is_contained({Add, Mul, UnsignedDiv, UnsignedRem}, kind) && x.least >= 0 &&
          y.least >= 0);
}

class Joiner {
public:
  Joiner(thread::ProgramOp program, SymbolTable &symbols)
      : program(program), settings(program.getLoopAttr()), symbols(symbols),
        b(program.getLoc(), program.getContext()) {}

  /// Replaces the program's launches, unless that would not fit.
  LogicalResult join(const Device &device);

private:
  Value integer(int64_t value) { return arith::ConstantIntOp::create(b, value, 32); }
  Value binding(Attribute buffer, bool writes);
  bool readsBatch(tile::LoadOp load) const;
  Interval rangeOf(Value value) const;
  void append(Block &block, LaunchOp launch, IRMapping &values);
  void append(LaunchOp launch);
  /// By offset.
  SmallVector<nn::GlobalOp> globalsIn(Attribute buffer) const;
  FailureOr<SmallVector<ResidentAttr>> residents() const;

  thread::ProgramOp program;
  thread::LoopAttr settings;
  SymbolTable &symbols;
  ImplicitLocOpBuilder b;
  OwningOpRef<KernelOp> joined;
  SmallVector<Attribute> buffers;
  SmallVector<bool> writable;
};

Value Joiner::binding(Attribute buffer, bool writes) {
  size_t position = llvm::find(buffers, buffer) - buffers.begin();
  if (position == buffers.size()) {
    buffers.push_back(buffer);
    writable.push_back(false);
    joined->getBody()->addArgument(b.getType<thread::BufferType>(), b.getLoc());
  }
  writable[position] |= writes;
  return joined->getBody()->getArgument(position);
}

bool Joiner::readsBatch(tile::LoadOp load) const {
  Attribute buffer = buffers[cast<BlockArgument>(load.getBuffer()).getArgNumber()];
  Interval word = rangeOf(load.getOffset());
  return llvm::any_of(globalsIn(buffer), [&](nn::GlobalOp global) {
    return global.getRole() == nn::Role::Control && global.getLabel() == "batch" &&
           word.least == word.most && 4 * word.least == int64_t(global.getOffset());
  });
}

Interval Joiner::rangeOf(Value value) const {
  if (APInt known; matchPattern(value, m_ConstantInt(&known)))
    return Interval::exactly(known.getSExtValue());
  if (auto load = value.getDefiningOp<tile::LoadOp>(); load && readsBatch(load))
    return {1, settings.getMaxBatch()};
  auto map = value.getDefiningOp<tile::MapOp>();
  if (!map || map.getNumOperands() != 2 || !map.getType().isInteger(32))
    return {};
  Interval x = rangeOf(map.getOperand(0)), y = rangeOf(map.getOperand(1));
  return isCounting(map.getKind(), x, y) ? intervalOfMap(map.getKind(), {x, y}).wrapped()
                                         : Interval();
}

// A loop with a single trip, over work items or the tiles of a batch, is replaced by its body, so
// that loads of different fusion groups can be clustered. Hosts never launch an empty batch.
void Joiner::append(Block &block, LaunchOp launch, IRMapping &values) {
  for (Operation &op : block) {
    auto loop = dyn_cast<scf::ForOp>(op);
    auto gather = dyn_cast<tile::GatherOp>(op);
    auto broadcast = gather ? gather.getSource().getDefiningOp<tile::BroadcastOp>() : nullptr;
    if (auto constant = dyn_cast<thread::LaunchConstantOp>(op)) {
      values.map(constant.getResult(), integer(launch.getConstants()[constant.getPosition()]));
    } else if (isa<thread::WorkgroupOp, thread::WorkgroupsOp>(op)) {
      values.map(op.getResult(0), integer(isa<thread::WorkgroupsOp>(op)));
    } else if (broadcast && broadcast.getInput().getType() == gather.getType()) {
      // Computing an index in each thread takes no longer than in one, and needs no barrier.
      values.map(gather.getResult(), values.lookup(broadcast.getInput()));
    } else if (loop && rangeOf(values.lookup(loop.getLowerBound())).most == 0 &&
               rangeOf(values.lookup(loop.getUpperBound())).most == 1) {
      values.map(loop.getInductionVar(), integer(0));
      for (auto [carried, initial] : llvm::zip(loop.getRegionIterArgs(), loop.getInitArgs()))
        values.map(carried, values.lookup(initial));
      append(*loop.getBody(), launch, values);
      for (auto [result, last] : llvm::zip(loop.getResults(), loop.getYieldedValues()))
        values.map(result, values.lookup(last));
    } else if (!isa<scf::YieldOp>(op)) {
      b.clone(op, values);
    }
  }
}

void Joiner::append(LaunchOp launch) {
  auto kernel = symbols.lookup<KernelOp>(launch.getKernel());
  IRMapping values;
  for (auto [argument, buffer, writes] :
       llvm::zip_equal(kernel.getBody()->getArguments(), launch.getBuffers(), kernel.getWritable()))
    values.map(argument, binding(buffer, writes));
  append(*kernel.getBody(), launch, values);
  thread::BarrierOp::create(b);
}

SmallVector<nn::GlobalOp> Joiner::globalsIn(Attribute buffer) const {
  auto globals = llvm::to_vector(llvm::make_filter_range(
      program->getParentOfType<ModuleOp>().getOps<nn::GlobalOp>(),
      [&](nn::GlobalOp global) { return global.getBufferAttr() == buffer; }));
  llvm::sort(globals, [](nn::GlobalOp x, nn::GlobalOp y) { return x.getOffset() < y.getOffset(); });
  return globals;
}

FailureOr<SmallVector<ResidentAttr>> Joiner::residents() const {
  DictionaryAttr scratch = settings.getScratch();
  SmallVector<ResidentAttr> parts;
  for (auto [position, buffer] : llvm::enumerate(buffers)) {
    if (!writable[position])
      continue;
    if (auto bytes = scratch.getAs<IntegerAttr>(cast<FlatSymbolRefAttr>(buffer).getValue())) {
      SetVector<Type> elements;
      for (Operation *user : joined.get().getBody()->getArgument(position).getUsers())
        if (isa<tile::StoreOp, tile::AtomicOp>(user))
          elements.insert(tile::elementOf(user->getOperandTypes().front()));
      for (Type element : elements)
        parts.push_back(ResidentAttr::get(b.getContext(), int64_t(position), element, 0,
                                          ceilDiv(bytes.getInt(), bytesOf(element)), false));
      continue;
    }

    SmallVector<nn::GlobalOp> globals = globalsIn(buffer);
    for (nn::GlobalOp global : globals) {
      RankedTensorType type = global.getTensorType();
      Type element = type.getElementType();
      if (llvm::any_of(type.getShape(), nn::isDynamic) || bytesOf(element) == 1)
        return failure();
      int64_t begin = int64_t(global.getOffset()) / bytesOf(element);
      int64_t end = begin + type.getNumElements();
      // Neighbours of one type are copied as one.
      if (global != globals.front() && parts.back().getElement() == element)
        begin = parts.pop_back_val().getBegin();
      parts.push_back(
          ResidentAttr::get(b.getContext(), int64_t(position), element, begin, end, true));
    }
  }
  return parts;
}

LogicalResult Joiner::join(const Device &device) {
  auto launches = llvm::to_vector(program.getOps<LaunchOp>());
  uint64_t threads = symbols.lookup<KernelOp>(launches.front().getKernel()).getThreads();
  joined = KernelOp::create(b, (program.getLabel() + "_loop").str(), threads, ArrayRef<bool>());
  b.createBlock(&joined->getBodyRegion());
  Value runs = thread::LaunchConstantOp::create(b, b.getI32Type(), 0), zero = integer(0);
  b.setInsertionPointToStart(scf::ForOp::create(b, zero, runs, integer(1)).getBody());
  for (LaunchOp launch : launches)
    append(launch);
  joined->setWritable(writable);
  eraseDeadOps(*joined->getBody());

  FailureOr<SmallVector<ResidentAttr>> parts = residents();
  if (failed(parts) || std::ssize(buffers) > device.bindings)
    return failure();
  int64_t budget = device.sharedBytes - residentBytes(*parts);
  if (measure(*OwningOpRef(joined->clone()), device).sharedBytes() > budget)
    return failure();
  joined->setSharedBudget(budget);
  joined->setResidentsAttr(b.getArrayAttr(SmallVector<Attribute>(parts->begin(), parts->end())));

  StringAttr name = symbols.insert(joined.release(), program->getIterator());
  program.getBody()->clear();
  b.setInsertionPointToEnd(program.getBody());
  LaunchOp::create(b, name.getValue(), b.getArrayAttr(buffers),
                   thread::GridAttr::get(b.getContext(), 1, 0, 1, 1), ArrayRef<int32_t>{1});
  return success();
}

} // namespace

void joinLaunches(ModuleOp module, const Device &device) {
  SymbolTable symbols(module);
  SetVector<StringAttr> replaced;
  for (auto program : llvm::make_early_inc_range(module.getOps<thread::ProgramOp>())) {
    if (!program.getLoop())
      continue;
    for (LaunchOp launch : program.getOps<LaunchOp>())
      replaced.insert(launch.getKernelAttr().getAttr());
    if (failed(Joiner(program, symbols).join(device)))
      program.erase();
  }
  for (auto program : module.getOps<thread::ProgramOp>())
    for (LaunchOp launch : program.getOps<LaunchOp>())
      replaced.remove(launch.getKernelAttr().getAttr());
  for (StringAttr kernel : replaced)
    symbols.erase(symbols.lookup(kernel));
}

} // namespace nnc
