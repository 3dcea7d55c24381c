// Gives every tensor in device memory a buffer and an offset.
#pragma once

#include "dialects/thread/Ops.h"
#include "passes/plan/Plan.h"
#include "passes/schedule/Allocator.h"

#include <map>

namespace nnc::fusion {

/// Every tensor starts at a multiple of this many bytes, the widest access of a thread.
constexpr int64_t kAlignment = 16;

/// Indices are signed, may count bytes, and run a tile past the end.
constexpr int64_t kMostBufferBytes = (int64_t{1} << 31) - (int64_t{1} << 20);

/// `bytes` into a buffer or, with `perRow`, that times the batch rounded up to `kAlignment`.
struct Address {
  StringAttr buffer;
  int64_t bytes = 0;
  bool perRow = false;
  /// What lies there; null where its place is the same for every layer.
  const void *tensor = nullptr;
};

/// The buffers of a module. Tensors share one only up to the size that every device of the variant
/// allows. Many devices allow more, so one tensor or a large batch may go beyond: the host checks.
class Buffers {
public:
  /// Places each global: a host's tensor in a buffer of its own, the others in arenas, of which a
  /// new one starts where the last would grow beyond `promised` bytes.
  Buffers(ModuleOp module, int64_t promised);

  /// The most bytes that tensors fill together.
  int64_t limit() const { return arenaBytes; }
  /// An arena by its name and number; made, empty, if there is none.
  thread::BufferOp arena(StringRef name, size_t number);
  /// Drops the arenas that stayed empty. Fails, with an error, if no index can address a buffer.
  LogicalResult finish();

private:
  thread::BufferOp add(Location loc, StringRef label);

  ModuleOp module;
  int64_t arenaBytes;
  int count = 0;
  llvm::StringMap<thread::BufferOp> arenas;
};

/// The most rows of `buffer` that an index can address.
int64_t addressableRows(thread::BufferOp buffer);

/// What the launches of one entry hand to each other. Values with a batch have arenas of their own,
/// which only the entries that store some need. So have the tables of scatters, since WGSL makes
/// every access to their buffers atomic.
class Scratch {
public:
  /// With no places: every address is the start of one buffer, for trying out a group.
  explicit Scratch(Buffers &buffers) : anywhere{buffers.arena("scratch", 0).getSymNameAttr()} {}
  /// An arena holds no more than lets `batch` rows keep to the limit. Entries that train share all
  /// arenas. Another shares none whose longer rows would lower its own largest batch.
  Scratch(const Plan &plan, Buffers &buffers, int64_t batch, bool trains);

  /// Lets a trial read `scalar` from memory, where another group of its launch computes it.
  void assume(Value scalar) { assumed.insert(scalar); }
  bool assumes(Value value) const { return assumed.contains(value); }

  /// Makes the arenas large enough.
  void reserve();

  /// A stored value, or the partial sums of an accumulation.
  Address of(Value value) const;
  /// The word that tells how many parts a group's sums have.
  Address partCountOf(const Group &group) const { return at(&group); }
  /// For each of a group's work items, the largest magnitude among its checked sums, as bits.
  Address magnitudesOf(const Group &group) const;

  /// The elements from one partial sum of `value` to the next.
  static int64_t partStride(Value value);
  /// Whether each work item makes a part of `value`, rather than each column of tiles a piece.
  static bool hasPartPerItem(Value value) { return shapeOf(value).empty(); }

private:
  struct Kind {
    bool perRow, table;
    /// Such a value fills an arena alone, for as long as it lives.
    bool large;

    auto operator<=>(const Kind &) const = default;
    std::string name() const;
  };
  struct Arena {
    Allocator allocator;
    /// The keys of what lies in it.
    SmallVector<const void *> contents;
    /// The bytes a row up to which values take up the batch rounded up.
    int64_t paddedEnd = 0;
    thread::BufferOp buffer;
  };
  struct Request {
    const void *key;
    int64_t bytes;
    Allocator::Life life;
    bool perRow = false, table = false, padded = false;
  };

  void place(const Group &group, const Plan &plan);
  void allocate(const Request &request);
  void chooseBuffers(Buffers &buffers, bool trains);
  Address at(const void *key) const {
    return addresses.lookup_or(key, Address{anywhere, 0, false, key});
  }

  StringAttr anywhere;
  /// The most that an arena holds, in bytes and in bytes a row.
  int64_t fixedCapacity = 0, rowCapacity = 0;
  std::map<Kind, SmallVector<Arena>> arenas;
  DenseMap<const void *, Address> addresses;
  DenseSet<Value> assumed;
};

/// The type in which scratch memory holds an element: bytes and truth values take a word.
Type scratchType(Type element);
/// The bytes of `value` in scratch memory, for each sample if it has a batch.
int64_t scratchBytesOf(Value value);

} // namespace nnc::fusion
