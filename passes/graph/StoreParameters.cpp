#include "dialects/nn/Globals.h"
#include "dialects/nn/Loops.h"
#include "passes/graph/Averages.h"
#include "passes/graph/Passes.h"
#include "passes/graph/StoredFormat.h"

#include "llvm/ADT/StringSet.h"

namespace nnc {
#define GEN_PASS_DEF_STOREPARAMETERSPASS
#include "passes/graph/Passes.h.inc"

using namespace nn;
namespace {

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
    auto [elements, scales] = StoredFormat(*parameter.getStorage(), module.getContext())
                                  .encode({builder, first.getValue()});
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
    StoredFormat format(op.getStorage(), module.getContext());
    auto master = op.getInput().getDefiningOp<ReadOp>();
    GlobalOp global = master ? globals.lookup(master.getGlobal()) : nullptr;
    if (!global || !global.getStorage())
      return op.replaceAllUsesWith(format.round({builder, op.getInput()}).value());
    GlobalOp scales = scalesOf.lookup(global);
    StoredFormat::Stored stored{read(builder, global), scales ? read(builder, scales) : Expr()};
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
