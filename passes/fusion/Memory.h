// Gives every tensor in device memory a buffer and an offset.
#pragma once

#include "dialects/thread/Ops.h"
#include "passes/fusion/Plan.h"
#include "passes/schedule/Allocator.h"

namespace nnc::fusion {

/// Every tensor starts at a multiple of this many bytes, the widest access of a thread.
constexpr int64_t kAlignment = 16;

/// `bytes` into a buffer or, with `perRow`, that times the batch rounded up to `kAlignment`.
struct Address {
  StringAttr buffer;
  int64_t bytes = 0;
  bool perRow = false;
  /// What lies there; null where its place is the same for every layer.
  const void *tensor = nullptr;
};

/// The buffers of a module.
class Buffers {
public:
  /// Places each global: a host's tensor in a buffer of its own, the others in arenas, of which a
  /// new one starts where the last would grow beyond `limit` bytes.
  Buffers(ModuleOp module, int64_t limit);

  /// The most bytes in a buffer.
  int64_t limit() const { return mostBytes; }
  /// An arena by its name and number; made, empty, if there is none.
  thread::BufferOp arena(StringRef name, size_t number);
  /// Drops the arenas that stayed empty, and returns the largest batch for which all buffers keep
  /// to the limit. Fails, with an error, if that is none.
  FailureOr<int64_t> finish();

private:
  thread::BufferOp add(Location loc, StringRef label);

  ModuleOp module;
  int64_t mostBytes;
  int count = 0;
  llvm::StringMap<thread::BufferOp> arenas;
};

/// What the launches of one entry hand to each other. Values with a batch have arenas of their own,
/// which only the entries that store some need. So have the tables of scatters, since WGSL makes
/// every access to their buffers atomic.
class Scratch {
public:
  /// With no places: every address is the start of one buffer, for trying out a region.
  explicit Scratch(Buffers &buffers) : anywhere{buffers.arena("scratch", 0).getSymNameAttr()} {}
  /// An arena holds no more than lets `batch` rows keep to the limit.
  Scratch(const Plan &plan, Buffers &buffers, int64_t batch);

  /// Lets a trial read `scalar` from memory, where another region of its launch computes it.
  void assume(Value scalar) { assumed.insert(scalar); }
  bool assumes(Value value) const { return assumed.contains(value); }

  /// Makes the arenas large enough.
  void reserve();

  /// A stored value, or the partial sums of an accumulation.
  Address of(Value value) const { return at(value.getAsOpaquePointer()); }
  /// The word that tells how many parts a region's sums have.
  Address partCountOf(const Region &region) const { return at(&region); }
  /// For each of a region's work items, the largest magnitude among its checked sums, as bits.
  Address magnitudesOf(const Region &region) const;

  /// The elements from one partial sum of `value` to the next.
  static int64_t partStride(Value value);
  /// Whether each work item makes a part of `value`, rather than each column of tiles a piece.
  static bool hasPartPerItem(Value value) { return shapeOf(value).empty(); }

private:
  struct Arena {
    thread::BufferOp buffer;
    Allocator allocator;
    /// The bytes a row up to which values take up the batch rounded up.
    int64_t paddedEnd = 0;
  };
  /// Arenas of one name, each of at most `capacity` bytes, or bytes a row.
  struct Arenas {
    StringRef name;
    int64_t capacity = 0;
    SmallVector<Arena> all;

    std::pair<StringAttr, int64_t> allocate(Buffers &buffers, int64_t size, int64_t alignment,
                                            Allocator::Life life, bool padded);
  };

  Address at(const void *key) const {
    return addresses.lookup_or(key, Address{anywhere, 0, false, key});
  }

  StringAttr anywhere;
  Arenas fixed, perRow, fixedTables, perRowTables;
  DenseMap<const void *, Address> addresses;
  DenseSet<Value> assumed;
};

/// The type in which scratch memory holds an element: bytes and truth values take a word.
Type scratchType(Type element);

} // namespace nnc::fusion
