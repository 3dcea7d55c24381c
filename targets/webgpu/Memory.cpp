#include "targets/webgpu/Memory.h"

#include "passes/thread/ScalarCode.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/FormatVariadic.h"

namespace nnc::webgpu {
namespace {

using llvm::formatv;
using source::Access;
using source::Expr;
using source::Lanes;

constexpr int64_t kWordBytes = 4, kWidestAccess = 16, kHalfVectorBytes = 8;
/// The elements of a uniform array are 16 bytes apart.
constexpr int64_t kConstantsPerUniform = 4;

unsigned log2(int64_t powerOfTwo) { return llvm::Log2_64(powerOfTwo); }
int64_t totalBytes(const Access &access) { return access.lanes * bytesOf(access.element); }

} // namespace

std::string Memory::Array::unitType() const {
  if (wordsPerUnit == 1)
    return isAtomic ? "atomic<u32>" : word.str();
  return formatv(isVector ? "vec{1}<{0}>" : "array<{0}, {1}>", word, wordsPerUnit);
}

Memory::Memory(source::Language &language, thread::KernelOp kernel, bool hasHalf)
    : code(language.code), spell(language.spellings) {
  bool packsHalves = false;
  kernel.walk([&](Operation *op) { packsHalves |= isPackedMultiplyAdd(op); });
  for (BlockArgument binding : kernel.getBody()->getArguments()) {
    unsigned number = binding.getArgNumber();
    const Array &array = addArray(binding, "binding", false, packsHalves);
    declarations +=
        formatv("@group(0) @binding({0}) var<storage, {1}> {2}: array<{3}>;\n", number,
                kernel.getWritable()[number] ? "read_write" : "read", array.name, array.unitType());
    // A layout that is derived from the text lists only the bindings that the text uses.
    if (llvm::none_of(binding.getUsers(), [](Operation *user) {
          return isa<thread::StoreOp, thread::AtomicOp>(user) || !user->use_empty();
        }))
      code.statement("_ = arrayLength(&" + array.name + ");");
  }
  if (int64_t count = kernel.countLaunchConstants()) {
    declarations += formatv("@group(0) @binding({0}) var<uniform> words: array<vec4<u32>, {1}>;\n",
                            kernel.getWritable().size(), ceilDiv(count, kConstantsPerUniform));
    code.statement("_ = words[0];");
  }
  for (auto shared : kernel.getOps<thread::SharedOp>()) {
    const Array &array =
        addArray(shared, "shared", hasHalf && shared.getElement().isF16(), packsHalves);
    int64_t bytes = source::allocatedBytes(shared);
    declarations += formatv("var<workgroup> {0}: array<{1}, {2}>;\n", array.name, array.unitType(),
                            bytes / array.unitBytes());
    sharedBytes += bytes;
  }
}

const Memory::Array &Memory::addArray(Value memory, StringRef prefix, bool mayHoldHalves,
                                      bool packsHalves) {
  int64_t widest = 1, narrowestStore = kWidestAccess;
  bool allReal = true, allHalf = true;
  for (Operation *user : memory.getUsers())
    if (Type moved = source::movedBy(user)) {
      Type element = getElementTypeOrSelf(moved);
      int64_t bytes = source::laneCount(moved) * bytesOf(element);
      allReal &= element.isF32();
      allHalf &= element.isF16();
      widest = std::max(widest, bytes);
      if (isa<thread::StoreOp>(user))
        narrowestStore = std::min(narrowestStore, bytes);
    }

  Array array{.name = code.freshName(prefix), .word = allReal ? "f32" : "u32"};
  if (packsHalves && allHalf && !allReal && narrowestStore >= std::min(widest, kHalfVectorBytes)) {
    array.word = "f16";
    widest = std::min(widest, kHalfVectorBytes);
  } else if (narrowestStore < kWordBytes && mayHoldHalves) {
    array.word = "f16";
  }
  array.isAtomic = narrowestStore < array.wordBytes() ||
                   llvm::any_of(memory.getUsers(), llvm::IsaPred<thread::AtomicOp>);
  array.wordsPerUnit = array.isAtomic ? 1 : ceilDiv(widest, array.wordBytes());
  array.isVector = narrowestStore >= widest;
  return arrays[memory] = array;
}

/// The first element's position among those of its aligned block of `bytes`.
Expr Memory::positionIn(int64_t bytes, const Access &access) {
  int64_t count = bytes / bytesOf(access.element);
  return code.lowBits(code.add(access.index, access.offset % count), log2(count));
}

Expr Memory::bitPosition(const Access &access) {
  return code.shiftLeft(positionIn(kWordBytes, access), log2(8 * bytesOf(access.element)));
}

/// The units that an access covers or, if it is less than one, the words.
SmallVector<Memory::LValue> Memory::placesOf(const Access &access) {
  const Array &array = arrays.at(access.memory);
  // The offset stays a separate term, which drivers make part of the instruction.
  int64_t perUnit = array.unitBytes() / bytesOf(access.element), bytes = totalBytes(access);
  Expr base = code.shiftRight(code.add(access.index, access.offset % perUnit), log2(perUnit));
  auto unit = [&](int64_t next) { return code.add(base, access.offset / perUnit + next); };

  SmallVector<LValue> places;
  if (bytes >= array.unitBytes() || array.wordsPerUnit == 1) {
    std::string type = array.isAtomic ? "u32" : array.unitType();
    for (int64_t next : llvm::seq(ceilDiv(bytes, array.unitBytes())))
      places.push_back({array.name + "[$0]", type, {unit(next)}});
    return places;
  }
  Expr first =
      code.shiftRight(positionIn(array.unitBytes(), access), log2(perUnit / array.wordsPerUnit));
  for (int64_t next : llvm::seq(ceilDiv(bytes, array.wordBytes())))
    places.push_back({array.name + "[$0][$1]", array.word.str(), {unit(0), code.add(first, next)}});
  return places;
}

Lanes Memory::unpack(ArrayRef<Expr> words, const Access &access) {
  StringRef wordType = arrays.at(access.memory).word;
  unsigned bits = 8 * bytesOf(access.element);
  Lanes lanes;
  for (Expr word : words) {
    if (wordType != "u32") {
      lanes.push_back(wordType == "f16" ? code.pure("f32", spell.toReal, word) : word);
    } else if (access.element.isF32()) {
      lanes.push_back(code.pure("f32", spell.realFromBits, word));
    } else if (access.element.isF16()) {
      Expr pair = code.pure("vec2<f32>", "unpack2x16float($0)", word);
      lanes.append({code.part("$0.x", pair), code.part("$0.y", pair)});
    } else {
      for (unsigned first = 0; first < 32; first += bits)
        lanes.push_back(code.lowBits(code.shiftRight(word, first), bits));
    }
  }
  lanes.truncate(access.lanes);
  return lanes;
}

Lanes Memory::pack(ArrayRef<Expr> lanes, const Access &access) {
  StringRef wordType = arrays.at(access.memory).word;
  if (wordType == "f32")
    return Lanes(lanes);
  if (wordType == "f16")
    return llvm::map_to_vector<4>(lanes,
                                  [&](Expr lane) { return code.pure("f16", "f16($0)", lane); });

  auto hasBits = [&](Expr half) { return half->spelling.pattern == spell.halfFromBits.pattern; };
  auto bitsOf = [&](Expr lane) {
    if (access.element.isF16() && hasBits(lane))
      return lane->operands[0];
    if (access.element.isF16())
      return code.pure("u32", "pack2x16float(vec2($0, 0.0f))", lane);
    return access.element.isF32() ? code.pure("u32", spell.bitsOfReal, lane) : lane;
  };
  size_t perWord = std::min<size_t>(kWordBytes / bytesOf(access.element), lanes.size());
  Lanes words;
  for (; !lanes.empty(); lanes = lanes.drop_front(perWord)) {
    if (access.element.isF16() && perWord == 2 && !hasBits(lanes[0])) {
      words.push_back(code.pure("u32", "pack2x16float(vec2($0, $1))", lanes.take_front(2)));
      continue;
    }
    Expr &word = words.emplace_back(bitsOf(lanes[0]));
    for (size_t lane : llvm::seq<size_t>(1, perWord))
      word = code.pure(
          "u32", "$0 | $1",
          {word, code.shiftLeft(bitsOf(lanes[lane]), lane * 8 * bytesOf(access.element))});
  }
  return words;
}

Lanes Memory::load(const Access &access) {
  const Array &array = arrays.at(access.memory);
  Lanes words;
  for (const LValue &place : placesOf(access)) {
    std::string pattern = array.isAtomic ? "atomicLoad(&" + place.pattern + ")" : place.pattern;
    Expr loaded = code.read(place.type, pattern, place.indices, access.condition);
    if (place.type == array.word)
      words.push_back(loaded);
    else
      for (int64_t word : llvm::seq(array.wordsPerUnit))
        words.push_back(code.part(formatv("$0[{0}]", word).str(), loaded));
  }
  if (totalBytes(access) < array.wordBytes())
    words[0] = code.pure("u32", "$0 >> $1", {words[0], bitPosition(access)});
  return unpack(words, access);
}

void Memory::store(const Access &access, ArrayRef<Expr> lanes) {
  const Array &array = arrays.at(access.memory);
  Lanes words = pack(lanes, access);
  SmallVector<LValue> places = placesOf(access);
  if (totalBytes(access) < array.wordBytes()) {
    Expr mask = code.word((1U << (8 * totalBytes(access))) - 1);
    return code.statement(
        formatv("atomicAnd(&{0}, ~($2 << $1)); atomicOr(&{0}, $3 << $1);", places[0].pattern).str(),
        {places[0].indices[0], bitPosition(access), mask, words[0]}, access.condition);
  }

  size_t perPlace = words.size() / places.size();
  for (auto [number, place] : llvm::enumerate(places)) {
    ArrayRef<Expr> part = ArrayRef(words).slice(number * perPlace, perPlace);
    std::string pattern = formatv(array.isAtomic ? "atomicStore(&{0}, ${1});" : "{0} = ${1};",
                                  place.pattern, place.indices.size());
    place.indices.push_back(perPlace == 1 ? part[0] : code.construct(place.type, place.type, part));
    code.statement(pattern, place.indices, access.condition);
  }
}

std::pair<std::string, Expr> Memory::atomic(thread::AtomicKind kind, const Access &access) {
  LValue place = placesOf(access).front();
  return {(kind == thread::AtomicKind::Add ? "atomicAdd(&" : "atomicMax(&") + place.pattern +
              ", $1)",
          place.indices[0]};
}

Expr Memory::launchConstant(int64_t position) {
  return code.atom(
      formatv("words[{0}][{1}]", position / kConstantsPerUniform, position % kConstantsPerUniform)
          .str());
}

} // namespace nnc::webgpu
