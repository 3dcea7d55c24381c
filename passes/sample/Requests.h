// The elements that emitted code uses, and whose own code is not emitted yet. A placeholder op
// stands for each.
//
// An entry is lowered from its last op to its first. So when an op's turn comes, all requests for
// its elements are known, and tell whether to compute each where it is used, or to store them.
#pragma once

#include "passes/sample/Nests.h"

#include <map>

namespace nnc::sample {

/// The shape of one sample's part of `value`: the batch has size 1.
SmallVector<int64_t> shapeInSample(Value value);

class Requests {
public:
  explicit Requests(Nests &nests) : nests(nests) {}

  /// A placeholder for the element of `value` at `indices`, in its register type.
  Value at(Value value, Indices indices);

  /// How many different requests there are for `value`.
  size_t countOf(Value value) { return open[value].size(); }
  /// How many elements they ask for as their loops run, counting repeats.
  int64_t runsOf(Value value);
  /// Whether they all have `index` along `axis`.
  bool areAllAt(Value value, int64_t axis, const Index &index);

  /// Answers each of them with the code that `element` emits in its place.
  void answer(Value value, function_ref<Value(const Indices &)> element);
  /// If one request visits all of `value` before any other runs, answers that one alone.
  /// `element` also gets the outermost loop around it.
  bool answerFirst(Value value, function_ref<Value(const Indices &, Operation *loop)> element);

  /// Moves the builder to the start of the kernel or of a loop's body, ahead of every request
  /// there.
  void startEarlier(Block *block);
  /// It is answered by giving it an operand.
  Operation *placeholder(TypeRange type);
  /// Removes the placeholders, once all requests are answered.
  void close();

private:
  Nests &nests;
  DenseMap<Value, std::map<Indices, Operation *>> open;
  SmallVector<Operation *> placeholders;
};

} // namespace nnc::sample
