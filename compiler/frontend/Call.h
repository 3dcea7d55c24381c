// A call's arguments, matched to what the function takes.
#pragma once

#include "compiler/frontend/Scope.h"

namespace nnc::frontend {

struct Signature {
  struct Parameter {
    StringRef name;
    /// The default, as an expression; empty if the argument is required.
    StringRef fallback;
    bool keywordOnly = false;
  };

  /// From Python's notation: `max(x, *, axis=None)`. No default may hold a comma.
  Signature(const char *declaration);
  /// Of a block.
  Signature(StringRef name, ArrayRef<Name> arguments);

  std::string describe() const;
  /// Whether it is a layer with `weight=None`. A weight that is given shows the sizes that are
  /// otherwise required, which are all required arguments but the first.
  bool takesSizesFromWeight() const;

  StringRef name;
  std::vector<Parameter> parameters;
};

/// An argument is evaluated when it is first asked for, so a `choice` never is.
class Call {
public:
  Call(Scope &scope, const Syntax &syntax, const Signature &signature);

  StringRef name() const { return syntax.text; }
  Place place() const { return syntax.place; }
  Trace &trace() const { return scope.trace; }

  /// Whether the function takes the argument, and it is anything but `None`.
  bool has(StringRef name) {
    return arguments.contains(name) && written(name).kind != Syntax::Kind::None;
  }
  const Term &term(StringRef name);
  Expr tensor(StringRef name) { return trace().tensor(term(name)); }
  Expr floats(StringRef name) { return trace().floats(term(name)); }
  /// A tensor of class numbers or positions, as i32.
  Expr indices(StringRef name);
  double number(StringRef name, double least = -INFINITY, double most = INFINITY);
  int64_t count(StringRef name, int64_t most = kMaxElements);
  bool boolean(StringRef name);
  /// An argument that is a bare name among `choices`, and is not evaluated.
  StringRef choice(StringRef name, ArrayRef<StringRef> choices);

  /// The tensor that the function took at this position; null if it took none.
  Value valueAt(const Signature &signature, size_t position) const;

  /// The result of the block that an argument names, with this call's parameters.
  Term apply(StringRef name, ArrayRef<Term> operands);

  /// The size of an axis of `x`, which must exist and be static. A negative `axis` counts from the
  /// end.
  int64_t staticSize(Expr x, int64_t axis) const;
  /// Like `staticSize`, but it may be a run-time size that does not grow with the batch.
  int64_t sampleSize(Expr x, int64_t axis) const;

  /// Throws a problem that the layer library has found, at the argument that it blames.
  void require(const layers::Check &problem);

  Owner owner() { return scope.ownerFor(has("share") ? &written("share") : nullptr); }
  /// The layer's parameter of this name. `init` replaces `initializer` for `weight`.
  Expr parameter(StringRef name, ArrayRef<int64_t> shape, Initializer initializer);

  /// The layer's state of this name, which starts as `initial`.
  nn::GlobalOp state(StringRef name, ArrayRef<int64_t> shape, double initial);

  // A model may compute what would be a layer's parameter, and give it as the argument of its name.

  /// The argument `weight`, whose static axes `layout` names; null if it is `None`.
  Expr computedWeight(ArrayRef<StringRef> layout);
  /// The argument `weight` or, if that is `None`, the parameter.
  Expr weight(ArrayRef<int64_t> shape, const Initializer &initializer);
  /// The parameter if the argument is `true`, null if it is `false` or `None`, and else its tensor.
  Expr optionalParameter(StringRef name, ArrayRef<int64_t> shape, const Initializer &initializer);

private:
  struct Argument {
    const Syntax *given = nullptr;
    std::optional<Syntax> fallback;
    std::optional<Term> value;
  };

  const Syntax &written(StringRef name);
  Expr computed(StringRef name, ArrayRef<int64_t> shape);
  void refuseInit();

  Scope &scope;
  const Syntax &syntax;
  std::map<StringRef, Argument> arguments;
};

} // namespace nnc::frontend
