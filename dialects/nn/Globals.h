// Makes and finds the symbols of a module.
#pragma once

#include "dialects/nn/Ops.h"

#include <map>

namespace nnc::nn {

class Globals {
public:
  explicit Globals(ModuleOp module);

  /// The global of this role, label and type, which is made if there is none.
  GlobalOp get(Location loc, Role role, StringRef label, RankedTensorType type);
  /// An i32 control scalar, such as `batch` or `step`.
  GlobalOp control(StringRef label);
  GlobalOp lookup(StringRef symbol) const { return symbols.lookup<GlobalOp>(symbol); }

  /// A new entry with an empty body.
  EntryOp addEntry(Location loc, StringRef label);
  /// Null if there is no such entry.
  EntryOp findEntry(StringRef label);

private:
  ModuleOp module;
  SymbolTable symbols;
  std::map<std::tuple<Role, std::string, const void *>, GlobalOp> byLabel;
};

} // namespace nnc::nn
