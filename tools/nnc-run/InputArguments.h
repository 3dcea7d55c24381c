// The sources that the arguments of --input stand for.
#pragma once

#include "tools/nnc-run/Session.h"

namespace nnc::runtime {

using Sources = std::map<std::string, Source>;

struct InputArguments {
  /// A later argument replaces what an earlier one gave.
  InputArguments(const Session &session, std::span<const std::string> arguments,
                 const Tensors &needed, const Conventions &known);

  Sources sources;
  /// A table, a folder or a like file that is given by its path alone, and read as the training
  /// data was. Empty if there is none.
  std::filesystem::path newData;
};

} // namespace nnc::runtime
