// Thread code's untyped memory as SPIR-V's typed arrays.
//
// An array holds *units*: vectors of up to four *words*, or single words. A word is an element,
// or an i32 that packs several. A binding is declared once for each unit that it is accessed as.
// Shared arrays may not alias, so each gets the one unit that serves all its accesses best.
#pragma once

#include "targets/vulkan/ShaderBuilder.h"

namespace nnc::vulkan {

/// Element `index + offset` of a memory. `index` is a value of the shader.
struct Address {
  Value memory, index;
  int64_t offset;
};

class Memory {
public:
  Memory(ShaderBuilder &builder, thread::KernelOp kernel);

  int64_t sharedBytes() const { return bytesShared; }

  // `type` is that of thread code, and `condition` may be null.
  Lanes load(Address address, Type type, Value condition);
  void store(ArrayRef<Value> lanes, Address address, Type type, Value condition);
  /// Gives the word as it was.
  Value atomic(thread::AtomicKind kind, Value value, Address address);
  Value loadMatrix(Address address, thread::CooperativeType type, int64_t stride, bool transposed);
  void storeMatrix(Value matrix, Address address, thread::CooperativeType type, int64_t stride);
  void barrier();
  /// Launch constants are push constants.
  Value launchConstant(int64_t position);

  /// Between the lanes of a `type`, and the words that hold them in memory.
  Lanes unpack(ArrayRef<Value> words, Type type);
  Lanes pack(ArrayRef<Value> lanes, Type element, Type word);

private:
  struct Unit {
    Type word;
    int64_t words;

    int64_t bytes() const { return words * bytesOf(word); }
    Type type() const { return words == 1 ? word : VectorType::get(words, word); }
  };
  struct Array {
    Value variable;
    Unit unit;
    bool isShared;
  };

  Unit unitFor(Type element, int64_t leastBytes, int64_t mostBytes);
  Unit unitOf(Type moved);
  void declareLaunchConstants(int64_t count);
  void declareShared(thread::SharedOp op);
  void declareBinding(BlockArgument binding, bool writable);
  Array arrayFor(Value memory, Type moved);

  Value unitPointer(const Array &array, Address address, Type element, Value word = nullptr);
  SmallVector<Value> pointersTo(const Array &array, Address address, Type element, int64_t bytes);
  Value bitPosition(Address address, Type element);
  spirv::MemoryAccessAttr accessFlags(const Array &array);
  spirv::Scope atomicScope(const Array &array);

  void storePart(const Array &array, Value pointer, Value bits, Value position, int64_t bytes);

  ShaderBuilder &builder;
  /// By memory and, for a binding, the type of the unit.
  DenseMap<std::pair<Value, Type>, Array> arrays;
  Value launchConstants;
  int64_t bytesShared = 0;
};

} // namespace nnc::vulkan
