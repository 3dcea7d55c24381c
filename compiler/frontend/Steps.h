// A step is written as a function's name, an expression or a mapping. All three become a `Step`.
#pragma once

#include "compiler/frontend/Syntax.h"

namespace nnc::frontend {

/// What a mapping takes beside the arguments of its function.
constexpr StringRef kStepKeys[] = {"name", "input", "activation", "repeat"};

struct Step {
  /// Empty if the step has none.
  Name name;
  /// A bare name here calls the function of that name, if there is one, on the step's subject.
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
