// Gives every tensor in device memory a buffer and an offset.
#pragma once

#include "dialects/thread/Ops.h"
#include "passes/fusion/Plan.h"

namespace nnc::fusion {

/// Every tensor starts at a multiple of this many bytes, the widest access of a thread.
constexpr int64_t kAlignment = 16;

/// `bytes + bytesPerRow * batch` into a buffer, with the batch rounded up to `kAlignment`.
struct Address {
  StringAttr buffer;
  int64_t bytes = 0;
  int64_t bytesPerRow = 0;
};

/// The buffers of a module.
class Buffers {
public:
  /// Places each global: a host's tensor in a buffer of its own, the others in arenas.
  explicit Buffers(ModuleOp module);

  StringAttr scratch();
  void growScratch(int64_t bytes, int64_t bytesPerRow);
  /// The largest batch for which all buffers stay within `limit` bytes and 32-bit indices. Fails,
  /// with an error, if that is none.
  FailureOr<int64_t> maxBatch(int64_t limit);

private:
  thread::BufferOp add(Location loc, StringRef label);
  thread::BufferOp arena(StringRef label);

  ModuleOp module;
  SymbolTable symbols;
  llvm::StringMap<thread::BufferOp> arenas;
};

/// What the launches of one entry hand to each other.
class Scratch {
public:
  /// With no places: every address is the start of the buffer, for trying out a region.
  explicit Scratch(StringAttr buffer) : buffer(buffer) {}
  Scratch(const Plan &plan, Buffers &buffers);

  /// A stored value, or the partial sums of an accumulation.
  Address of(Value value) const { return at(addresses.lookup(value.getAsOpaquePointer())); }
  /// The word that tells how many parts a region's sums have.
  Address partCountOf(const Region &region) const { return at(addresses.lookup(&region)); }
  /// For each of a region's work items, the largest magnitude among its checked sums, as bits.
  Address magnitudesOf(const Region &region) const;

  /// The elements from one partial sum of `value` to the next.
  static int64_t partStride(Value value);
  /// Whether each work item makes a part of `value`, rather than each column of tiles a piece.
  static bool hasPartPerItem(Value value) { return shapeOf(value).empty(); }

private:
  Address at(Address address) const { return {buffer, address.bytes, address.bytesPerRow}; }

  StringAttr buffer;
  DenseMap<const void *, Address> addresses;
};

/// The type in which scratch memory holds an element: bytes and truth values take a word.
Type scratchType(Type element);

} // namespace nnc::fusion
