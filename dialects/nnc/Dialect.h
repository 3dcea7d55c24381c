// The `nnc` dialect. Dialect.td describes it.
#pragma once

#include "dialects/Device.h"

#define GET_ATTRDEF_CLASSES
#include "dialects/nnc/Attrs.h.inc"
#include "dialects/nnc/Dialect.h.inc"

/// Typed access to the dialect's attributes, as in `attr::Batch::of(module)`.
namespace nnc::attr {

template <typename Helper>
struct Declared {
  using Attr = decltype(std::declval<Helper>().getAttr(nullptr));
  static constexpr StringLiteral kName = Helper::getNameStr();

  /// Null if `op` has none.
  static Attr of(Operation *op) { return dyn_cast_if_present<Attr>(op->getDiscardableAttr(kName)); }
  static void set(Operation *op, Attr value) { op->setDiscardableAttr(kName, value); }
  /// Like `of`, but also removes it.
  static Attr take(Operation *op) {
    return cast_if_present<Attr>(op->removeDiscardableAttr(kName));
  }
};

using Device = Declared<NncDialect::DeviceAttrHelper>;
using Batch = Declared<NncDialect::BatchAttrHelper>;
using TilingSample = Declared<NncDialect::TilingSampleAttrHelper>;
using MaxBatch = Declared<NncDialect::MaxBatchAttrHelper>;
using Precision = Declared<NncDialect::PrecisionAttrHelper>;
using Ema = Declared<NncDialect::EmaAttrHelper>;
using ChunkPasses = Declared<NncDialect::ChunkPassesAttrHelper>;
using RankWeights = Declared<NncDialect::RankWeightsAttrHelper>;
using CoupledLine = Declared<NncDialect::CoupledLineAttrHelper>;
using PipelineStages = Declared<NncDialect::PipelineStagesAttrHelper>;
using Recurrence = Declared<NncDialect::RecurrenceAttrHelper>;
using HoldsMatrix = Declared<NncDialect::HoldsMatrixAttrHelper>;
using OutlastsTrip = Declared<NncDialect::OutlastsTripAttrHelper>;
using Exact = Declared<NncDialect::ExactAttrHelper>;
using Slope = Declared<NncDialect::SlopeAttrHelper>;
using Bound = Declared<NncDialect::BoundAttrHelper>;

} // namespace nnc::attr
