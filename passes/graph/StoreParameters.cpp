// docs/bundle.md defines the stored types. Hosts convert weights by the same formulas.

#include "dialects/nn/Globals.h"
#include "dialects/nn/Loops.h"
#include "passes/analysis/Decoding.h"
#include "passes/graph/Averages.h"
#include "passes/graph/Passes.h"

#include "llvm/ADT/StringSet.h"

namespace nnc {
#define GEN_PASS_DEF_STOREPARAMETERSPASS
#include "passes/graph/Passes.h.inc"

using namespace nn;
namespace {

/// The elements that share a scale.
constexpr int64_t kGroup = 64;

class Format {
public:
  Format(StringRef name, MLIRContext *context)
      : narrow(name == "f16"    ? Type(Float16Type::get(context))
               : name == "bf16" ? BFloat16Type::get(context)
                                : Type()),
        bits(name == "i4" ? 4 : 8), zero(1 << (bits - 1)) {}

  /// `scales` is null for floats.
  struct Stored {
    Expr elements, scales;
  };

  Expr round(Expr weight) const {
    if (narrow)
      return convert(convert(weight, narrow), weight.element());
    auto [levels, scales] = quantize(weight);
    return ungrouped(scaled(levels, scales), weight.shape());
  }

  Stored encode(Expr weight) const {
    if (narrow)
      return {convert(weight, narrow), {}};
    ImplicitLocOpBuilder &builder = weight.builder();
    auto [levels, scales] = quantize(weight);
    Expr codes = convert(levels, builder.getI32Type()) + zero;
    if (bits == 4)
      codes = slice(codes, 1, 0, kGroup / 2, 2) | (slice(codes, 1, 1, kGroup / 2, 2) << 4);
    return {convert(codes, builder.getIntegerType(8, false)), scales};
  }

  Expr decode(Stored stored, ArrayRef<int64_t> shape) const {
    ImplicitLocOpBuilder &builder = stored.elements.builder();
    auto marked = [](Expr floats) {
      markDecoding(floats.value().getDefiningOp());
      return floats;
    };
    if (narrow)
      return marked(convert(stored.elements, builder.getF32Type()));
    Expr codes = convert(stored.elements, builder.getI32Type());
    if (int64_t groups = codes.shape().front(); bits == 4)
      codes =
          reshape((broadcast(codes, {groups, kGroup / 2, 2}, {0, 1}) >> iota(builder, 2) * 4) & 15,
                  {groups, kGroup});
    Expr levels = convert(codes - zero, builder.getF32Type());
    return ungrouped(marked(scaled(levels, stored.scales)), shape);
  }

private:
  /// Whole numbers as [groups, kGroup], and their scales.
  std::pair<Expr, Expr> quantize(Expr weight) const {
    Expr groups = inBlocks(reshape(weight, weight.type().getNumElements()), 0, kGroup);
    Expr scales = reduce(ReduceKind::Max, map(MapKind::Abs, groups), 1) * (1 / (zero - 1));
    Expr divisors = select(scales > 0, scales, scales.scalar(1));
    return {map(MapKind::Round, groups / broadcast(divisors, groups.shape(), 0)), scales};
  }

  static Expr scaled(Expr levels, Expr scales) {
    return levels * broadcast(scales, levels.shape(), 0);
  }

  static Expr ungrouped(Expr groups, ArrayRef<int64_t> shape) {
    return reshape(outOfBlocks(groups, 0, llvm::product_of(shape)), shape);
  }

  /// Null for integers.
  Type narrow;
  int bits;
  /// The code of 0.
  double zero;
};

class Storer {
public:
  explicit Storer(ModuleOp module) : module(module), globals(module) {}

  void run() {
    llvm::StringSet<> trained;
    for (EntryOp entry : module.getOps<EntryOp>())
      for (WriteOp op : entry.getOps<WriteOp>()) {
        GlobalOp global = globals.lookup(op.getGlobal());
        if (entry.getLabel() == "init")
          firstValues[global] = op;
        else if (global.getRole() == Role::Parameter)
          trained.insert(global.getLabel());
        else if (global.getRole() == Role::Gradient)
          trained.insert(global.getLabel().rsplit('.').first);
      }
    for (GlobalOp global : module.getOps<GlobalOp>())
      if (std::optional<StringRef> parameter = averageOf(global))
        trained.insert(*parameter);
    for (GlobalOp global : llvm::to_vector(module.getOps<GlobalOp>()))
      if (trained.contains(global.getLabel()))
        global.removeStorageAttr();
      else if (global.getStorage())
        changeType(global);

    for (EntryOp entry : module.getOps<EntryOp>()) {
      for (QuantizeOp op : llvm::to_vector(entry.getOps<QuantizeOp>()))
        expand(op);
      eraseUnusedOps(*entry.getBody());
    }
  }

private:
  void changeType(GlobalOp parameter) {
    WriteOp first = firstValues.at(parameter);
    ImplicitLocOpBuilder builder(first.getLoc(), first);
    auto [elements, scales] =
        Format(*parameter.getStorage(), module.getContext()).encode({builder, first.getValue()});
    if (scales) {
      parameter.setHostShape(parameter.getTensorType().getShape());
      write(scalesOf[parameter] =
                globals.get(parameter.getLoc(), Role::Parameter,
                            (parameter.getLabel() + ".scale").str(), scales.type()),
            scales);
    }
    parameter.setType(elements.type());
    parameter.setDifferentiable(false);
    first.getValueMutable().assign(elements.value());
  }

  void expand(QuantizeOp op) {
    ImplicitLocOpBuilder builder(op.getLoc(), op);
    Format format(op.getStorage(), module.getContext());
    auto master = op.getInput().getDefiningOp<ReadOp>();
    GlobalOp global = master ? globals.lookup(master.getGlobal()) : nullptr;
    if (!global || !global.getStorage())
      return op.replaceAllUsesWith(format.round({builder, op.getInput()}).value());
    GlobalOp scales = scalesOf.lookup(global);
    Format::Stored stored{read(builder, global), scales ? read(builder, scales) : Expr()};
    op.replaceAllUsesWith(format.decode(stored, typeOf(op).getShape()).value());
  }

  ModuleOp module;
  Globals globals;
  DenseMap<GlobalOp, WriteOp> firstValues;
  DenseMap<GlobalOp, GlobalOp> scalesOf;
};

struct StoreParametersPass : impl::StoreParametersPassBase<StoreParametersPass> {
  void runOnOperation() override {
    bool isStored = llvm::any_of(getOperation().getOps<GlobalOp>(),
                                 [](GlobalOp global) { return global.getStorage().has_value(); });
    if (isStored ||
        getOperation().walk([](QuantizeOp) { return WalkResult::interrupt(); }).wasInterrupted())
      Storer(getOperation()).run();
  }
};

} // namespace
} // namespace nnc
