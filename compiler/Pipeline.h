// From a model to a bundle.
#pragma once

#include "compiler/Bundle.h"
#include "passes/graph/Passes.h"

namespace nnc {

/// The forms that a model takes, in order.
enum class Phase { Nn, Graph, Plan, Tile, Layout, Thread, Code };

/// The precision of a device's matmuls in a model that asks for `precision`.
StringRef precisionOn(const Device &device, StringRef precision);
/// The variants that a model of this precision is compiled for, best first. Only a CPU has an
/// architecture, which is by default that of its first variant.
SmallVector<const Variant *> variantsFor(const Target &target, StringRef precision,
                                         StringRef architecture);

/// Takes the model from Phase::Nn to Phase::Graph, the last that all devices share. Unless
/// `entries` is empty, it keeps only those, and the data only if one of them trains or scores.
LogicalResult lowerToGraph(Model &model, ArrayRef<std::string> entries,
                           Batches batches = Batches::Divisible);
/// Takes a model at Phase::Graph the rest of the way, for `variants`, which are best first.
/// `source` is the text of its file.
FailureOr<Bundle> compile(const Model &model, StringRef source, const Target &target,
                          ArrayRef<const Variant *> variants, bool withCandidates);
/// Takes a copy of a model that is at Phase::Graph to Phase::Plan.
FailureOr<OwningOpRef<ModuleOp>> planModel(const Model &model, const Variant &variant);
/// Prints a later phase of a model that is at Phase::Graph.
LogicalResult printPhase(const Model &model, const Target &target, const Variant &variant,
                         Phase phase, raw_ostream &out);

} // namespace nnc
