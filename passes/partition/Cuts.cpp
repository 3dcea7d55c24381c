#include "passes/partition/Cuts.h"

namespace nnc::fusion {
using plan::CutAttr;
using plan::CutKind;

Cuts Cuts::of(nn::EntryOp entry) {
  Cuts found;
  auto attribute = plan::dialectOf(entry).getCutsAttrHelper();
  for (Operation &op : *entry.getBody())
    if (ArrayAttr list = attribute.getAttr(&op))
      for (CutAttr cut : list.getAsRange<CutAttr>())
        found.cuts[{&op, cut.getKind()}] = cut;
  return found;
}

void Cuts::attachTo(nn::EntryOp entry) const {
  auto attribute = plan::dialectOf(entry).getCutsAttrHelper();
  for (Operation &op : *entry.getBody()) {
    SmallVector<Attribute> list;
    for (CutKind kind : {CutKind::Apart, CutKind::Store, CutKind::Delay, CutKind::Spill})
      if (CutAttr cut = find(&op, kind))
        list.push_back(cut);
    if (!list.empty())
      attribute.setAttr(&op, ArrayAttr::get(op.getContext(), list));
    else if (attribute.isAttrPresent(&op))
      attribute.removeAttr(&op);
  }
}

bool Cuts::add(Operation *op, CutKind kind, Reason reason) {
  return cuts.try_emplace({op, kind}, CutAttr::get(op->getContext(), kind, reason, 0, {})).second;
}

bool Cuts::setApart(Operation *matmul, Reason reason) {
  return add(matmul, CutKind::Apart, reason);
}

bool Cuts::store(Operation *op, Reason reason) { return add(op, CutKind::Store, reason); }

bool Cuts::allowSpills(Operation *firstRoot) {
  return add(firstRoot, CutKind::Spill, Reason::Footprint);
}

void Cuts::storeInBands(Operation *op, Strips strips) {
  MLIRContext *context = op->getContext();
  cuts[{op, CutKind::Store}] =
      CutAttr::get(context, CutKind::Store, Reason::BandedGathers, 0,
                   plan::StripsAttr::get(context, strips.width, strips.columns));
}

void Cuts::delay(Operation *op, int launch, Reason reason) {
  cuts[{op, CutKind::Delay}] = CutAttr::get(op->getContext(), CutKind::Delay, reason, launch, {});
}

int Cuts::firstLaunch(Operation *op) const {
  CutAttr delay = find(op, CutKind::Delay);
  return delay ? int(delay.getLaunch()) : 0;
}

} // namespace nnc::fusion
