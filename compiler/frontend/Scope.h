// Evaluates the steps and expressions of the model, or of one call of a block.
#pragma once

#include "compiler/frontend/Trace.h"

namespace nnc::frontend {

/// The step whose parameters a layer or a block uses.
struct Owner {
  /// Such as `encoder.fc1` or `hidden.0`.
  std::string path;
  /// The parameters must exist already.
  bool shared = false;
};

class Scope {
public:
  /// The scope of the model itself.
  explicit Scope(Trace &trace) : trace(trace) {}

  /// The first argument, or input, is also the previous value of the first step.
  void defineArgument(const Name &name, const Term &term);
  void define(const Name &name, const Term &term);
  /// Lets the error about a name that is used too early say where it will be defined.
  void announce(const Name &name) { announced.try_emplace(name.text, name.place); }
  std::optional<Term> lookup(StringRef name);
  /// Like `lookup`, but an unknown name is an error.
  Term resolve(const Name &name);
  bool isFunction(StringRef name) const;

  /// The value of the last step.
  Term run(ArrayRef<Step> steps);
  Term evaluate(const Syntax &syntax);
  Term evaluate(const Node &node) { return evaluate(parseExpression(node)); }

  /// The step that `share` names or, if that is null, the current one.
  Owner ownerFor(const Syntax *share) const;
  /// Lets `call`, and no other, make the parameters of the current step.
  void claimStep(const Syntax &call);

  Trace &trace;

private:
  /// Whether the model has, or will have, a value of this name outside its blocks.
  bool modelDefines(StringRef name) const;
  Term runStep(const Step &step, size_t position);
  Term evaluateByKind(const Syntax &syntax);
  Term evaluateCall(const Syntax &call);
  [[noreturn]] void rejectFunction(const Syntax &call) const;
  Term callBlock(const UserBlock &block, const Syntax &call);

  Bindings values;
  llvm::StringMap<Place> announced;
  std::optional<Term> previous, subject;

  // In a block: who called it, and how its parameters are named.
  Scope *caller = nullptr;
  const Syntax *calledAt = nullptr;
  std::string prefix;
  bool sharesParameters = false;

  struct CurrentStep {
    /// Empty outside any step.
    std::string name;
    /// `.0`, `.1`, ... in a step that repeats.
    std::string repetition;
    const Syntax *parameterMaker = nullptr;
  } current;
};

} // namespace nnc::frontend
