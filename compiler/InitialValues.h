// What a model's imported globals start as, in the types that a bundle stores.
#pragma once

#include "compiler/frontend/Frontend.h"

namespace nnc {

class InitialValues {
public:
  /// Adds those of `module`, a form of `model` from Phase::Graph on. It fails, with an error, at a
  /// weight that its stored type cannot hold.
  LogicalResult add(const Model &model, ModuleOp module);

  /// Where its elements lie in `bytes`, if it has any.
  std::optional<int64_t> offsetOf(nn::GlobalOp global) const;

  std::string bytes;

private:
  LogicalResult addStored(nn::GlobalOp parameter, StringRef floats);
  void append(nn::Role role, const Twine &label, StringRef elements);

  std::map<std::pair<nn::Role, std::string>, int64_t> offsets;
};

} // namespace nnc
