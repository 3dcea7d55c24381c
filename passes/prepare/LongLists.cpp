#include "passes/prepare/LongLists.h"

#include "dialects/nn/Expr.h"
#include "dialects/nn/Globals.h"
#include "passes/prepare/Passes.h"

namespace nnc {
#define GEN_PASS_DEF_CACHELONGLISTSPASS
#include "passes/prepare/Passes.h.inc"

bool fusion::isLongList(Operation *op) {
  auto list = dyn_cast<nn::ConstantOp>(op);
  return list && !list.getValue().isSplat() &&
         list.getValue().getNumElements() > kLongestSearchedList;
}

namespace {

void cacheLongLists(ModuleOp module) {
  nn::Globals globals(module);
  nn::EntryOp init = globals.findEntry("init");
  SmallVector<nn::ConstantOp> lists;
  module.walk([&](nn::ConstantOp op) {
    if (fusion::isLongList(op) && op->getParentOp() != init)
      lists.push_back(op);
  });
  if (!init && !lists.empty())
    init = globals.addEntry(module.getLoc(), "init");

  DenseMap<Attribute, nn::GlobalOp> caches;
  for (nn::ConstantOp list : lists) {
    ImplicitLocOpBuilder builder(list.getLoc(), list);
    // No global holds truth values.
    Type element = nn::typeOf(list).getElementType();
    Type kept = element.isInteger(1) ? builder.getI32Type() : element;
    nn::GlobalOp &cache = caches[list.getValue()];
    if (!cache) {
      cache = globals.get(list.getLoc(), nn::Role::Cache, "list." + std::to_string(caches.size()),
                          nn::typeOf(list).clone(kept));
      auto atEnd = ImplicitLocOpBuilder::atBlockEnd(list.getLoc(), init.getBody());
      nn::write(cache, nn::convert({atEnd, atEnd.clone(*list)->getResult(0)}, kept));
    }
    nn::Expr cached = nn::read(builder, cache);
    list.replaceAllUsesWith((kept == element ? cached : cached != 0).value());
    list.erase();
  }
}

struct CacheLongListsPass : impl::CacheLongListsPassBase<CacheLongListsPass> {
  void runOnOperation() override { cacheLongLists(getOperation()); }
};

} // namespace
} // namespace nnc
