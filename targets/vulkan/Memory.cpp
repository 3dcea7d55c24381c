#include "targets/vulkan/Memory.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/MapVector.h"

namespace nnc::vulkan {
namespace {

constexpr int64_t kWordBytes = 4, kMostWords = 4, kSharedAlignment = 16;

/// The scalar, vector or matrix that an access moves; null for any other op.
Type movedBy(Operation *op) {
  if (isa<thread::LoadOp, thread::LoadMatrixOp>(op))
    return op->getResultTypes().front();
  bool writes = isa<thread::StoreOp, thread::AtomicOp, thread::StoreMatrixOp>(op);
  return writes ? op->getOperandTypes().front() : nullptr;
}

int64_t laneCount(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.getNumElements() : 1;
}

int64_t totalBytes(Type type) { return laneCount(type) * bytesOf(getElementTypeOrSelf(type)); }

unsigned log2(int64_t powerOfTwo) { return llvm::Log2_64(powerOfTwo); }

} // namespace

Memory::Memory(ShaderBuilder &builder, thread::KernelOp kernel) : builder(builder) {
  for (BlockArgument binding : kernel.getBody()->getArguments())
    declareBinding(binding, kernel.getWritable()[binding.getArgNumber()]);
  for (auto shared : kernel.getOps<thread::SharedOp>())
    declareShared(shared);
  if (int64_t count = kernel.countLaunchConstants())
    declareLaunchConstants(count);
}

void Memory::declareLaunchConstants(int64_t count) {
  SmallVector<Type> members(count, builder.getI32Type());
  auto offsets = llvm::map_to_vector(llvm::seq(count), [](int64_t position) {
    return spirv::StructType::OffsetInfo(position * kWordBytes);
  });
  launchConstants = builder.addGlobal(spirv::StructType::get(members, offsets),
                                      spirv::StorageClass::PushConstant);
}

Value Memory::launchConstant(int64_t position) {
  return builder.make<spirv::LoadOp>(
      builder.make<spirv::AccessChainOp>(launchConstants, builder.integer(position)));
}

/// The unit for accesses of these sizes.
Memory::Unit Memory::unitFor(Type element, int64_t leastBytes, int64_t mostBytes) {
  Type word = builder.laneType(element);
  // Four narrow floats are only 8 bytes.
  if (builder.hasNarrow(word) && leastBytes >= kWordBytes && mostBytes > kMostWords * bytesOf(word))
    word = builder.getI32Type();
  return {word, std::clamp<int64_t>(mostBytes / bytesOf(word), 1, kMostWords)};
}

Memory::Unit Memory::unitOf(Type moved) {
  if (auto matrix = dyn_cast<thread::CooperativeType>(moved))
    return {builder.laneType(matrix.getElement()), 1};
  return unitFor(getElementTypeOrSelf(moved), totalBytes(moved), totalBytes(moved));
}

void Memory::declareShared(thread::SharedOp op) {
  int64_t leastBytes = kSharedAlignment, mostBytes = 1;
  for (Operation *user : op->getUsers())
    if (isa<thread::LoadOp, thread::StoreOp>(user)) {
      leastBytes = std::min(leastBytes, totalBytes(movedBy(user)));
      mostBytes = std::max(mostBytes, totalBytes(movedBy(user)));
    }
  // A driver may have no pointer to a lane of a vector, as MoltenVK has none.
  if (llvm::any_of(op->getUsers(), llvm::IsaPred<thread::AtomicOp>))
    mostBytes = kWordBytes;
  // Vulkan wants the rows of a matrix aligned to 16 bytes, so they start at a unit of any size.
  Unit unit = unitFor(op.getElement(), leastBytes, mostBytes);
  int64_t bytes =
      roundUp(std::max<int64_t>(op.getCount(), 1) * bytesOf(op.getElement()), kSharedAlignment);
  Value variable = builder.addGlobal(spirv::ArrayType::get(unit.type(), bytes / unit.bytes()),
                                     spirv::StorageClass::Workgroup);
  arrays[{op, nullptr}] = {variable, unit, true};
  bytesShared += bytes;
}

void Memory::declareBinding(BlockArgument binding, bool writable) {
  llvm::MapVector<Type, Unit> units;
  for (Operation *user : binding.getUsers())
    if (Type moved = movedBy(user))
      units.try_emplace(unitOf(moved).type(), unitOf(moved));

  NamedAttrList decorations;
  decorations.set("descriptor_set", builder.getI32IntegerAttr(0));
  decorations.set("binding", builder.getI32IntegerAttr(int32_t(binding.getArgNumber())));
  if (!writable)
    decorations.set("non_writable", builder.getUnitAttr());
  else if (units.size() > 1)
    decorations.set("aliased", builder.getUnitAttr());
  for (auto [type, unit] : units) {
    if (builder.hasNarrow(unit.word))
      builder.require(spirv::Capability::StorageBuffer16BitAccess);
    auto block =
        spirv::StructType::get(Type(spirv::RuntimeArrayType::get(type, unit.bytes())), {0});
    arrays[{binding, type}] = {
        builder.addGlobal(block, spirv::StorageClass::StorageBuffer, decorations), unit, false};
  }
}

Memory::Array Memory::arrayFor(Value memory, Type moved) {
  return arrays.at({memory, isa<BlockArgument>(memory) ? unitOf(moved).type() : nullptr});
}

/// Points to the unit that holds an element, or to one `word` of it.
Value Memory::unitPointer(const Array &array, Address address, Type element, Value word) {
  // The offset stays a separate term, which drivers make part of the instruction.
  int64_t perUnit = array.unit.bytes() / bytesOf(element);
  Value unit =
      builder.shiftRight(builder.add(address.index, address.offset % perUnit), log2(perUnit));
  SmallVector<Value, 3> path;
  if (!array.isShared)
    path.push_back(builder.integer(0));
  path.push_back(builder.add(unit, address.offset / perUnit));
  if (word)
    path.push_back(word);
  return builder.make<spirv::AccessChainOp>(array.variable, path);
}

/// The units that an access covers or, if it is less than one, the words.
SmallVector<Value> Memory::pointersTo(const Array &array, Address address, Type element,
                                      int64_t bytes) {
  Unit unit = array.unit;
  int64_t perUnit = unit.bytes() / bytesOf(element);
  SmallVector<Value> pointers;
  if (bytes >= unit.bytes() || unit.words == 1) {
    for (int64_t i = 0; i < ceilDiv(bytes, unit.bytes()); ++i)
      pointers.push_back(unitPointer(
          array, {address.memory, address.index, address.offset + i * perUnit}, element));
    return pointers;
  }
  Value inUnit =
      builder.lowBits(builder.add(address.index, address.offset % perUnit), log2(perUnit));
  Value first = builder.shiftRight(inUnit, log2(perUnit / unit.words));
  for (int64_t i = 0; i < ceilDiv(bytes, bytesOf(unit.word)); ++i)
    pointers.push_back(unitPointer(array, address, element, builder.add(first, i)));
  return pointers;
}

/// Where an element starts in its i32.
Value Memory::bitPosition(Address address, Type element) {
  int64_t perWord = kWordBytes / bytesOf(element);
  Value inWord =
      builder.lowBits(builder.add(address.index, address.offset % perWord), log2(perWord));
  return builder.shiftLeft(inWord, log2(8 * bytesOf(element)));
}

/// In the Vulkan memory model, a barrier orders only the accesses that are marked as not private.
spirv::MemoryAccessAttr Memory::accessFlags(const Array &array) {
  if (!array.isShared || !builder.usesMatrices())
    return nullptr;
  return builder.getAttr<spirv::MemoryAccessAttr>(spirv::MemoryAccess::NonPrivatePointer);
}

spirv::Scope Memory::atomicScope(const Array &array) {
  if (array.isShared)
    return spirv::Scope::Workgroup;
  return builder.usesMatrices() ? spirv::Scope::QueueFamily : spirv::Scope::Device;
}

void Memory::barrier() {
  using spirv::MemorySemantics;
  MemorySemantics semantics = MemorySemantics::AcquireRelease | MemorySemantics::WorkgroupMemory;
  if (builder.usesMatrices())
    semantics = semantics | MemorySemantics::MakeAvailable | MemorySemantics::MakeVisible;
  spirv::ControlBarrierOp::create(builder, spirv::Scope::Workgroup, spirv::Scope::Workgroup,
                                  semantics);
}

Lanes Memory::unpack(ArrayRef<Value> words, Type type) {
  Type element = getElementTypeOrSelf(type);
  if (words.front().getType() == element)
    return Lanes(words);
  unsigned bits = 8 * bytesOf(element);
  Lanes lanes;
  for (Value word : words) {
    if (builder.hasNarrow(element)) {
      Value pair = builder.bitcast(word, builder.pairOf(element));
      for (int32_t lane : {0, 1})
        lanes.push_back(builder.make<spirv::CompositeExtractOp>(pair, ArrayRef(lane)));
      continue;
    }
    for (unsigned first = 0; first < 32 && std::ssize(lanes) < laneCount(type); first += bits)
      lanes.push_back(builder.lowBits(builder.shiftRight(word, first), bits));
  }
  return lanes;
}

Lanes Memory::pack(ArrayRef<Value> lanes, Type element, Type word) {
  if (word == element)
    return Lanes(lanes);
  size_t perWord = std::min<size_t>(kWordBytes / bytesOf(element), lanes.size());
  Lanes words;
  for (; !lanes.empty(); lanes = lanes.drop_front(perWord)) {
    Value joined = lanes.front();
    if (builder.hasNarrow(element))
      joined = builder.make<spirv::CompositeConstructOp>(builder.pairOf(element),
                                                         ValueRange(lanes.take_front(2)));
    else
      for (size_t lane : llvm::seq<size_t>(1, perWord))
        joined = builder.make<spirv::BitwiseOrOp>(
            joined, builder.shiftLeft(lanes[lane], lane * 8 * bytesOf(element)));
    words.push_back(builder.bitcast(joined, word));
  }
  return words;
}

Lanes Memory::load(Address address, Type type, Value condition) {
  // Reading element 0, which always exists, saves a branch and lets loads overlap.
  if (condition)
    address = {
        address.memory,
        builder.select(condition, builder.add(address.index, address.offset), builder.integer(0)),
        0};
  Array array = arrayFor(address.memory, type);
  Type element = getElementTypeOrSelf(type), word = array.unit.word;
  Lanes words;
  for (Value pointer : pointersTo(array, address, element, totalBytes(type))) {
    Value loaded = builder.make<spirv::LoadOp>(pointer, accessFlags(array));
    if (loaded.getType() == word)
      words.push_back(loaded);
    else
      for (int32_t i = 0; i < array.unit.words; ++i)
        words.push_back(builder.make<spirv::CompositeExtractOp>(loaded, ArrayRef(i)));
  }
  if (totalBytes(type) < bytesOf(word))
    words[0] = builder.make<spirv::ShiftRightLogicalOp>(words[0], bitPosition(address, element));
  if (condition)
    for (Value &loaded : words)
      loaded = builder.select(condition, loaded, builder.zero(word));
  return unpack(words, type);
}

void Memory::store(ArrayRef<Value> lanes, Address address, Type type, Value condition) {
  if (condition)
    return builder.buildIf(condition, [&] { store(lanes, address, type, nullptr); });
  Array array = arrayFor(address.memory, type);
  Type element = getElementTypeOrSelf(type);
  Lanes words = pack(lanes, element, array.unit.word);
  SmallVector<Value> pointers = pointersTo(array, address, element, totalBytes(type));
  if (totalBytes(type) < bytesOf(array.unit.word))
    return storePart(array, pointers[0], words[0], bitPosition(address, element), totalBytes(type));

  size_t perStore = words.size() / pointers.size();
  for (auto [i, pointer] : llvm::enumerate(pointers)) {
    ValueRange part = ArrayRef(words).slice(i * perStore, perStore);
    Value stored = perStore == 1
                       ? part[0]
                       : builder.make<spirv::CompositeConstructOp>(array.unit.type(), part);
    spirv::StoreOp::create(builder, pointer, stored, accessFlags(array), IntegerAttr());
  }
}

/// Writes some bytes of an i32, while other threads may write the rest.
void Memory::storePart(const Array &array, Value pointer, Value bits, Value position,
                       int64_t bytes) {
  spirv::Scope scope = atomicScope(array);
  Value mask =
      builder.make<spirv::ShiftLeftLogicalOp>(builder.integer((1 << (8 * bytes)) - 1), position);
  builder.make<spirv::AtomicAndOp>(pointer, scope, spirv::MemorySemantics::None,
                                   builder.make<spirv::NotOp>(mask));
  builder.make<spirv::AtomicOrOp>(pointer, scope, spirv::MemorySemantics::None,
                                  builder.make<spirv::ShiftLeftLogicalOp>(bits, position));
}

Value Memory::atomic(thread::AtomicKind kind, Value value, Address address) {
  Array array = arrayFor(address.memory, value.getType());
  Value word = unitPointer(array, address, value.getType());
  constexpr auto kRelaxed = spirv::MemorySemantics::None;
  if (kind == thread::AtomicKind::Max)
    return builder.make<spirv::AtomicUMaxOp>(word, atomicScope(array), kRelaxed, value);
  return builder.make<spirv::AtomicIAddOp>(word, atomicScope(array), kRelaxed, value);
}

Value Memory::loadMatrix(Address address, thread::CooperativeType type, int64_t stride,
                         bool transposed) {
  using Layout = spirv::CooperativeMatrixLayoutKHR;
  Array array = arrayFor(address.memory, type);
  Value units = builder.integer(stride * bytesOf(type.getElement()) / array.unit.bytes());
  Value pointer = unitPointer(array, address, type.getElement());
  // The validation layer overlooks a matrix's load, and then reports a hazard on the variable that
  // seems unused. This load shows it the read, and drivers drop it.
  if (!array.isShared)
    builder.make<spirv::LoadOp>(pointer);
  return builder.make<spirv::KHRCooperativeMatrixLoadOp>(
      builder.laneType(type), pointer, transposed ? Layout::ColumnMajor : Layout::RowMajor, units,
      accessFlags(array), IntegerAttr());
}

void Memory::storeMatrix(Value matrix, Address address, thread::CooperativeType type,
                         int64_t stride) {
  Array array = arrayFor(address.memory, type);
  Value units = builder.integer(stride * bytesOf(type.getElement()) / array.unit.bytes());
  spirv::KHRCooperativeMatrixStoreOp::create(
      builder, unitPointer(array, address, type.getElement()), matrix,
      spirv::CooperativeMatrixLayoutKHR::RowMajor, units, accessFlags(array), IntegerAttr());
}

} // namespace nnc::vulkan
