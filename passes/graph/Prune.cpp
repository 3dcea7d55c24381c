// Leaves out what a bundle does not need. Parameters and state always stay, since weight files name
// them.

#include "dialects/nn/Loops.h"
#include "passes/graph/Passes.h"
#include "passes/graph/Rates.h"

#include "llvm/ADT/StringExtras.h"

namespace nnc {
#define GEN_PASS_DEF_PRUNEPASS
#include "passes/graph/Passes.h.inc"

using namespace nn;
namespace {

LogicalResult keepEntries(ModuleOp module, ArrayRef<std::string> wanted) {
  SmallVector<StringRef> labels;
  for (EntryOp entry : module.getOps<EntryOp>())
    if (!entry.getLabel().starts_with("nnc/"))
      labels.push_back(entry.getLabel());
  for (const std::string &label : wanted)
    if (!llvm::is_contained(labels, label))
      return emitError(module.getLoc(), "the model has no entry '")
             << label << "'; it has " << llvm::join(labels, ", ");
  SmallVector<StringRef> kept{"init", "prepare"};
  for (StringRef label : wanted) {
    kept.push_back(label);
    if (llvm::is_contained({"train", "fit", "update"}, label))
      kept.push_back(kCheckRate);
  }
  for (EntryOp entry : llvm::make_early_inc_range(module.getOps<EntryOp>()))
    if (!llvm::is_contained(kept, entry.getLabel()))
      entry.erase();
  return success();
}

// Giving a global its first value is no use of it.
bool isInitialization(Operation *op) {
  auto entry = dyn_cast<EntryOp>(op->getParentOp());
  return isa<WriteOp>(op) && entry && entry.getLabel() == "init";
}

// As where an input serves only for its shape.
bool hasBatchButReadsNoRows(EntryOp entry) {
  return !entry.getOps<BatchOp>().empty() && entry.getOps<ReadRowsOp>().empty() &&
         llvm::all_of(entry.getOps<ReadOp>(),
                      [](ReadOp op) { return llvm::none_of(typeOf(op).getShape(), followsBatch); });
}

void removeUnusedGlobals(ModuleOp module, bool keepsInputs) {
  // A host may still take the size of the batch from what it is given for such an input.
  bool keepsRows = llvm::any_of(module.getOps<EntryOp>(), hasBatchButReadsNoRows);
  SymbolTableCollection symbols;
  SymbolUserMap users(symbols, module);
  for (GlobalOp global : llvm::make_early_inc_range(module.getOps<GlobalOp>())) {
    bool hasRows = global.getRole() == Role::Input &&
                   llvm::any_of(global.getTensorType().getShape(), followsBatch);
    if (llvm::is_contained({Role::Parameter, Role::State}, global.getRole()) ||
        (hasRows && keepsRows) || (global.getRole() == Role::Input && keepsInputs) ||
        !llvm::all_of(users.getUsers(global), isInitialization))
      continue;
    for (Operation *write : users.getUsers(global))
      write->erase();
    global.erase();
  }
}

struct PrunePass : impl::PrunePassBase<PrunePass> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (!entries.empty() && failed(keepEntries(module, llvm::to_vector(entries))))
      return signalPassFailure();
    removeUnusedGlobals(module, keepsInputs);
    for (EntryOp entry : module.getOps<EntryOp>())
      eraseUnusedOps(*entry.getBody());
  }
};

} // namespace
} // namespace nnc
