// Turns an entry into the code with which one thread evaluates one sample.
//
// The result is thread code for a workgroup of one thread, whose shared arrays are that thread's
// own. Every axis is a loop, so the code does not grow with the sizes of tensors.
#pragma once

#include "dialects/nn/Ops.h"
#include "dialects/thread/Ops.h"

namespace nnc::sample {

/// What one argument of the kernel holds: a global, or else a table of f32 or i32.
struct Memory {
  /// A host's tensor holds one sample's elements, as f32 or i32.
  nn::GlobalOp global;
  DenseElementsAttr table;
  /// The `kLabel` of a table's constant, if it has one.
  StringRef label;
};

/// On an `nn.constant`: what to call it.
constexpr StringLiteral kLabel = "nnc.label";
/// The word that holds the sample's position in its batch.
constexpr StringLiteral kRow = "row";

struct Function {
  OwningOpRef<thread::KernelOp> kernel;
  /// One for each of the kernel's arguments. Inputs and outputs are in the model's order.
  SmallVector<Memory> memories;
  /// The names of the kernel's words: control words, and `kRow`.
  SmallVector<StringRef> words;
  int64_t localBytes = 0;
};

/// Needs: an entry after the graph passes. Writes to anything but outputs are left out. Fails, with
/// an error, if an output mixes the rows of a batch or needs more memory than a thread has.
FailureOr<Function> lowerEntry(nn::EntryOp entry);

} // namespace nnc::sample
