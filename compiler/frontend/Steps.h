// The three ways to write a step, reduced to one.
#pragma once

#include "compiler/frontend/Syntax.h"

namespace nnc::frontend {

/// What a mapping takes beside the arguments of its function.
constexpr StringRef kStepKeys[] = {"name", "input", "activation", "repeat"};

struct Step {
  /// Empty if the step has none.
  Name name;
  /// A bare name here is a word, if a function has that name.
  Syntax body;
  std::optional<Syntax> input, activation, repeat;
};

/// A function of the user's own.
struct UserBlock {
  std::vector<Name> arguments;
  std::vector<Step> steps;
};

/// A call of `function` on the subject of a step.
Syntax applyToSubject(const Name &function);

/// Refuses text that is no name, or too long for one.
void checkName(const Name &name);
/// The name that `node` gives to a new value, constant or parameter.
Name readNewName(const Node &node);
std::vector<Step> readSteps(const Node &list, StringRef what);
UserBlock readBlock(const Node &node, StringRef name);

} // namespace nnc::frontend
