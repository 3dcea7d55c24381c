// `grid_sample` is a composition of primitives. It is recognised by building it again from what may
// be its arguments, and comparing the two graphs.

#include "compiler/Textures.h"

#include "dialects/nn/Globals.h"
#include "dialects/nn/Loops.h"
#include "dialects/sample/Ops.h"
#include "layers/Grids.h"
#include "passes/graph/Passes.h"

#include "mlir/Pass/PassManager.h"

namespace nnc {
namespace {

using namespace nn;

/// Gives one number to values that are computed alike.
class ValueNumbers {
public:
  size_t of(Value value) {
    if (auto found = numbers.find(value); found != numbers.end())
      return found->second;
    Operation *op = value.getDefiningOp();
    Key key{op->getName().getAsOpaquePointer(),
            op->getAttrDictionary().getAsOpaquePointer(),
            value.getType().getAsOpaquePointer(),
            {}};
    // A loop's values differ by their place.
    if (isa<LoopOp, PreviousOp>(op))
      std::get<0>(key) = op;
    else
      for (Value operand : op->getOperands())
        std::get<3>(key).push_back(of(operand));
    return numbers[value] = kinds.try_emplace(key, kinds.size()).first->second;
  }

private:
  using Key = std::tuple<const void *, const void *, const void *, std::vector<size_t>>;
  DenseMap<Value, size_t> numbers;
  std::map<Key, size_t> kinds;
};

/// The pairs that `rows` is computed from, by maps and views alone.
SetVector<Value> coordinatesBehind(Value rows) {
  SetVector<Value> seen, pairs;
  seen.insert(rows);
  for (size_t next = 0; next < seen.size(); ++next) {
    Operation *op = seen[next].getDefiningOp();
    if (auto slice = dyn_cast<SliceOp>(op))
      pairs.insert(slice.getInput());
    else if (isa<MapOp, ReshapeOp, DetachOp>(op))
      seen.insert_range(op->getOperands());
  }
  pairs.remove_if([](Value uv) {
    return typeOf(uv).getShape().back() != 2 || !typeOf(uv).getElementType().isF32();
  });
  return pairs;
}

void filterInHardware(EntryOp entry, ReadOp texture) {
  SetVector<Value> tables, pairs;
  tables.insert(texture);
  for (size_t next = 0; next < tables.size(); ++next)
    for (Operation *user : tables[next].getUsers())
      if (auto lookup = dyn_cast<GatherOp>(user))
        pairs.insert_range(coordinatesBehind(lookup.getIndices()));
      else if (isa<ReshapeOp, QuantizeOp>(user) || isMap(user, MapKind::Cast))
        tables.insert(user->getResult(0));

  ValueNumbers numbers;
  SmallVector<std::pair<Operation *, size_t>> written;
  for (Operation &op : *entry.getBody())
    if (op.getNumResults() == 1)
      written.emplace_back(&op, numbers.of(op.getResult(0)));
  auto builder = ImplicitLocOpBuilder::atBlockEnd(entry.getLoc(), entry.getBody());
  std::map<size_t, std::pair<Value, bool>> samplings;
  for (Value floats : tables)
    for (Value uv : pairs)
      if (typeOf(floats) == typeOf(texture).clone(builder.getF32Type()) &&
          !layers::checkTexture({builder, floats}, {builder, uv}))
        for (bool wrap : {false, true})
          samplings[numbers.of(
              layers::sampleTexture({builder, floats}, {builder, uv}, wrap).value())] = {uv, wrap};

  // Backwards, so that a sample that serves as coordinates is replaced there too.
  for (auto [op, number] : llvm::reverse(written))
    if (auto found = samplings.find(number); found != samplings.end()) {
      auto [uv, wrap] = found->second;
      builder.setInsertionPoint(op);
      if (uv.getDefiningOp()->isBeforeInBlock(op) && texture->isBeforeInBlock(op))
        op->replaceAllUsesWith(sample::FilterOp::create(builder, op->getLoc(), op->getResultTypes(),
                                                        texture, uv, wrap));
    }
}

} // namespace

LogicalResult useTextures(ModuleOp module, StringRef label, ArrayRef<std::string> labels) {
  if (labels.empty())
    return success();
  // A gradient keeps the exact formula.
  module.getContext()->loadDialect<sample::SampleDialect>();
  auto passes = PassManager::on<ModuleOp>(module.getContext());
  passes.addPass(createStabilizeLogsPass());
  passes.addPass(createExpandGradientsPass());
  if (failed(passes.run(module)))
    return failure();

  Globals globals(module);
  EntryOp entry = globals.findEntry(label);
  for (const std::string &name : labels) {
    auto reads = llvm::filter_to_vector(entry.getOps<ReadOp>(), [&](ReadOp read) {
      return globals.lookup(read.getGlobal()).getLabel() == name;
    });
    if (reads.empty())
      return emitError(UnknownLoc::get(module.getContext()))
             << "--texture names '" << name << "', but '" << label << "' reads no such tensor";
    GlobalOp global = globals.lookup(reads.front().getGlobal());
    RankedTensorType type = global.getTensorType();
    if (type.getRank() - !type.hasStaticShape() != 3 || !isa<FloatType>(type.getElementType()))
      return emitError(global.getLoc(),
                       "a texture holds floats of [height, width, channels], but '")
             << name << "' does not";
    global->setAttr(sample::kTexture, UnitAttr::get(module.getContext()));
    global.removeStorageAttr();
    for (ReadOp read : reads)
      filterInHardware(entry, read);
  }
  // The host fills a texture with the values that it wants.
  for (QuantizeOp op : llvm::to_vector(entry.getOps<QuantizeOp>()))
    if (auto read = op.getInput().getDefiningOp<ReadOp>();
        read && globals.lookup(read.getGlobal())->hasAttr(sample::kTexture))
      op.replaceAllUsesWith(read.getResult());
  eraseUnusedOps(*entry.getBody());
  return success();
}

} // namespace nnc
