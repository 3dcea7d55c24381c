// What is built from a network: its entries, its training and the list of its data.
#pragma once

#include "compiler/frontend/Network.h"

#include "llvm/Support/JSON.h"

namespace nnc::frontend {

constexpr StringRef kTrainKeys[] = {
    "loss",       "metrics",     "optimizer", "batch",      "steps",     "epochs",  "seed",
    "shuffle",    "clip_norm",   "freeze",    "lr_scale",   "set",       "ema",     "turns",
    "accumulate", "decay_scale", "clamp",     "validation", "keep_best", "patience"};

/// Adds an entry and runs the network in it.
class EntryBuilder {
public:
  EntryBuilder(const Network &network, const Name &name, Mode mode);

  void write(const Name &output, Expr value);
  /// Writes each of the values as the output of its name.
  void write(ArrayRef<Name> values);

  const Network &network;
  nn::EntryOp entry;
  Trace trace;
  Scope scope;
};

/// Builds `infer`, which makes all parameters, and `measure` if the model standardizes,
/// which it returns.
bool buildInfer(const Network &network);
/// Notes the types of the section `storage`, before any parameter is frozen.
void markStorage(Program &program, const Node &storage);
/// Applies `freeze`, which must precede any entry in training mode. Returns the parameters that
/// would otherwise train.
std::vector<std::string> markParameters(Program &program, const Node &train);
/// Builds `forward`, and the entries of the section `entries`, which may be null.
void buildEntries(const Network &network, const Node *entries);
/// Makes all entries see the parameters as `storage` rounds them.
void quantizeReads(Program &program);
/// Builds `init`, for the parameters that the other entries have made.
void buildInit(Program &program);

/// Builds `eval` and the objectives. Returns the manifest's `train`.
llvm::json::Object buildTraining(const Network &network, const Node &train);

/// Returns the manifest's `data`, with absolute paths.
llvm::json::Object readData(const Network &network, const Node &data);

} // namespace nnc::frontend
