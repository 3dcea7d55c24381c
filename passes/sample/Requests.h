// The elements that code has asked for, and whose own code is not written yet.
//
// An entry is lowered from its last op to its first. So when an op's turn comes, all requests for
// its elements are known, and tell whether to compute each where it is wanted, or to store them.
#pragma once

#include "passes/sample/Nests.h"

#include <map>

namespace nnc::sample {

/// The shape of one sample's part of `value`: the batch has size 1.
SmallVector<int64_t> shapeInSample(Value value);

class Requests {
public:
  explicit Requests(Nests &nests) : nests(nests) {}

  /// Stands for the element of `value` at `indices`, in its register type.
  Value at(Value value, Indices indices);

  /// How many different requests there are for `value`.
  size_t countOf(Value value) { return open[value].size(); }
  /// How many elements they ask for as their loops run, counting repeats.
  int64_t runsOf(Value value);
  /// Answers each of them with the code that `element` writes in its place.
  void answer(Value value, function_ref<Value(const Indices &)> element);
  /// If one request sweeps all of `value` before any other is met, answers that one alone.
  /// `element` also gets the outermost loop around it.
  bool answerFirst(Value value, function_ref<Value(const Indices &, Operation *loop)> element);

  /// Moves the builder to the start of the kernel, before all that has asked for anything.
  void startEarlier(thread::KernelOp kernel);
  /// Removes the stand-ins, once all requests are answered.
  void close();

private:
  Operation *standIn(TypeRange type);

  Nests &nests;
  DenseMap<Value, std::map<Indices, Operation *>> open;
  SmallVector<Operation *> standIns;
};

} // namespace nnc::sample
