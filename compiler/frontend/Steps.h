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
  /// In `a, b = ...`, the names after the first.
  std::vector<Name> moreNames;
};

/// `target = value`, where `target` is the name of a state, perhaps with an index.
struct Assignment {
  Syntax target, value;
};

struct FreeParameter {
  Name name;
  Syntax shape, init;
};

struct Import;

/// A function of the user's own.
struct UserBlock {
  std::vector<Name> arguments;
  std::vector<FreeParameter> parameters;
  std::vector<Step> steps;
  /// Empty for the last step's value.
  std::vector<Name> results;
  /// If it is an ONNX file, which then stands for all but the arguments.
  std::shared_ptr<const Import> import;
};

/// A call of `function` on the subject of a step.
Syntax applyToSubject(const Name &function);

/// Refuses text that is no name, or too long for one.
void checkName(const Name &name);
/// The name that `node` gives to a new value, constant or parameter.
Name readNewName(const Node &node);
std::vector<Step> readSteps(const Node &list, StringRef what);
UserBlock readBlock(const Node &node, StringRef name);
/// `params` may be null.
std::vector<FreeParameter> readFreeParameters(const Node *params);
/// A list of one or more names of values, none of them repeated.
std::vector<Name> readValueNames(const Node &list, StringRef what);
std::vector<Assignment> readAssignments(const Node &list);

} // namespace nnc::frontend
