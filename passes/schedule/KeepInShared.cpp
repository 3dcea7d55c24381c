// A persistent kernel passes values from one of its former launches to the next, and from run to
// run. A barrier orders only shared memory, which is also much nearer than device memory. So
// everything that the kernel writes moves there for the length of the launch.
// Needs: thread code, whose loop over the runs ends in a barrier.

#include "passes/schedule/Latency.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"
#include "llvm/ADT/MapVector.h"

namespace nnc {
namespace {
using thread::ResidentAttr;

/// A shared array has one type, so a binding gets one for each, which starts where the binding
/// does.
using Sizes = llvm::MapVector<std::pair<int64_t, Type>, int64_t>;

Sizes arraysFor(ArrayRef<ResidentAttr> residents) {
  Sizes sizes;
  for (ResidentAttr resident : residents) {
    int64_t &size = sizes[{resident.getBinding(), resident.getElement()}];
    size = std::max(size, roundUp(resident.getEnd(), 16 / bytesOf(resident.getElement())));
  }
  return sizes;
}

Type elementMovedBy(Operation *access) {
  Type moved = access->getNumResults() != 0 ? access->getResultTypes().front()
                                            : access->getOperandTypes().front();
  auto matrix = dyn_cast<thread::CooperativeType>(moved);
  return matrix ? matrix.getElement() : getElementTypeOrSelf(moved);
}

Value integer(ImplicitLocOpBuilder &b, int64_t value) {
  return arith::ConstantIntOp::create(b, value, 32);
}

Value timesThread(ImplicitLocOpBuilder &b, int64_t factor) {
  return arith::MulIOp::create(b, thread::IdOp::create(b, b.getI32Type()), integer(b, factor));
}

/// Each thread moves the same words in both directions, so none overwrites what another has to
/// read.
void copy(ImplicitLocOpBuilder &b, ResidentAttr part, Value from, Value to, int64_t threads) {
  int64_t perWord = 4 / bytesOf(part.getElement());
  Type word = perWord == 1 ? part.getElement() : VectorType::get(perWord, part.getElement());
  Value own = timesThread(b, perWord);

  constexpr size_t kLoadsInFlight = 64;
  SmallVector<thread::LoadOp> loads;
  for (int64_t first = part.getBegin(), step = threads * perWord; first < part.getEnd();
       first += step) {
    bool isLast = first + step >= part.getEnd();
    Value inside;
    if (first + step > part.getEnd())
      inside = arith::CmpIOp::create(b, arith::CmpIPredicate::slt, own,
                                     integer(b, part.getEnd() - first));
    loads.push_back(thread::LoadOp::create(b, word, from, own, first, inside));
    if (isLast || loads.size() == kLoadsInFlight)
      for (thread::LoadOp load : std::exchange(loads, {}))
        thread::StoreOp::create(b, load, to, own, load.getOffset(), load.getCondition());
  }
}

/// Small tiles leave most threads with nothing to store, and drivers branch around such stores. So,
/// while `spare` bytes last, each such thread stores to a dummy element behind the array instead.
void divertStores(thread::SharedOp array, int64_t threads, int64_t &spare) {
  SmallVector<thread::StoreOp> stores;
  int64_t lanes = 1;
  for (Operation *user : array->getUsers())
    if (auto store = dyn_cast<thread::StoreOp>(user); store && store.getCondition()) {
      stores.push_back(store);
      if (auto vector = dyn_cast<VectorType>(store.getValue().getType()))
        lanes = std::max(lanes, vector.getNumElements());
    }
  int64_t bytes = threads * lanes * bytesOf(array.getElement());
  if (stores.empty() || bytes > spare)
    return;
  spare -= bytes;
  auto firstDummy = int64_t(array.getCount());
  array.setCount(firstDummy + threads * lanes);

  for (thread::StoreOp store : stores) {
    ImplicitLocOpBuilder b(store.getLoc(), store);
    auto plus = [&](Value x, int64_t y) -> Value {
      return arith::AddIOp::create(b, x, integer(b, y));
    };
    Value dummy = plus(timesThread(b, lanes), firstDummy);
    Value target = plus(store.getIndex(), int64_t(store.getOffset()));
    thread::StoreOp::create(b, store.getValue(), array,
                            arith::SelectOp::create(b, store.getCondition(), target, dummy), 0,
                            nullptr);
    store.erase();
  }
}

} // namespace

int64_t residentBytes(ArrayRef<ResidentAttr> residents) {
  int64_t bytes = 0;
  for (auto [key, size] : arraysFor(residents))
    bytes += size * bytesOf(key.second);
  return bytes;
}

bool keepInShared(thread::KernelOp kernel) {
  auto listed = cast_if_present<ArrayAttr>(kernel.removeResidentsAttr());
  if (!listed)
    return false;
  auto residents = llvm::to_vector(listed.getAsRange<ResidentAttr>());
  auto threads = int64_t(kernel.getThreads());
  int64_t spare = sharedBudgetOf(kernel).value_or(0);
  for (thread::SharedOp array : kernel.getOps<thread::SharedOp>())
    spare -= int64_t(array.getCount()) * bytesOf(array.getElement());
  Block *body = kernel.getBody();
  auto start = ImplicitLocOpBuilder::atBlockBegin(kernel.getLoc(), body);
  auto finish = ImplicitLocOpBuilder::atBlockEnd(kernel.getLoc(), body);

  DenseMap<std::pair<int64_t, Type>, Value> arrays;
  for (auto [key, size] : arraysFor(residents)) {
    auto [binding, element] = key;
    Value array =
        thread::SharedOp::create(start, start.getType<thread::SharedType>(), size, element);
    body->getArgument(binding).replaceUsesWithIf(array, [&](OpOperand &use) {
      return !isa<thread::PrefetchOp>(use.getOwner()) && elementMovedBy(use.getOwner()) == element;
    });
    arrays[key] = array;
  }
  for (thread::SharedOp array : kernel.getOps<thread::SharedOp>())
    divertStores(array, threads, spare);
  for (scf::ForOp loop : kernel.getOps<scf::ForOp>())
    moveLoopInvariantCode(loop);

  start.setInsertionPoint(*kernel.getOps<scf::ForOp>().begin());
  for (ResidentAttr part : residents) {
    if (!part.getPersistent())
      continue;
    Value binding = body->getArgument(part.getBinding()),
          array = arrays[{part.getBinding(), part.getElement()}];
    copy(start, part, binding, array, threads);
    copy(finish, part, array, binding, threads);
  }
  thread::BarrierOp::create(start);
  return true;
}

} // namespace nnc
