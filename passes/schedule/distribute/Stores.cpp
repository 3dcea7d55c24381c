// Stores to device memory, and the loads that are streamed into them; see Epilogues.h.

#include "passes/schedule/Epilogues.h"
#include "passes/schedule/distribute/Runs.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace nnc::distribution {
namespace {

/// A lane's second pair in a row of a block is this many elements after its first.
constexpr int64_t kRightHalf = 4;

/// One or two blocks side by side.
struct Piece {
  int64_t down, across, blocks;
};

/// The pairs that a lane trades for one run.
using Trade = SmallVector<Slot, 4>;

SmallVector<Trade> tradesIn(Piece piece, int64_t blocks) {
  blocks = std::min(blocks, piece.blocks);
  SmallVector<Trade> trades;
  for (int64_t first = piece.across; first < piece.across + piece.blocks; first += blocks)
    for (int64_t row : {0, 2}) {
      Trade &pairs = trades.emplace_back();
      for (int64_t across : llvm::seq(first, first + blocks))
        pairs.append({{piece.down, across, row}, {piece.down, across, row + kRightHalf}});
    }
  return trades;
}

/// From a lane's first pair to its run: each word further on is 8 columns, of which the lane's own
/// place makes 2.
Offset shiftOf(Positions &positions, const Trade &pairs) {
  return positions.times(positions.remainder(positions.lane(), std::ssize(pairs)), 6);
}

/// Transposes words among as many lanes, which turns pairs into a run and back.
void transpose(Registers &registers, MutableArrayRef<Value> words) {
  for (size_t distance = 1; distance < words.size(); distance *= 2)
    for (size_t word : llvm::seq(words.size()))
      if ((word & distance) == 0)
        std::tie(words[word], words[word + distance]) = std::tuple_cat(
            trade(registers, words[word], words[word + distance], int64_t(distance)));
}

SmallVector<Value> wordsOf(ImplicitLocOpBuilder &b, Value run) {
  int64_t count = cast<VectorType>(run.getType()).getNumElements() / 2;
  Value words = vector::BitCastOp::create(b, VectorType::get(count, b.getI32Type()), run);
  return llvm::map_to_vector(llvm::seq(count), [&](int64_t word) -> Value {
    return vector::ExtractOp::create(b, words, word);
  });
}

Value runOf(ImplicitLocOpBuilder &b, ArrayRef<Value> words, Type element) {
  Value joined =
      vector::FromElementsOp::create(b, VectorType::get(std::ssize(words), b.getI32Type()), words);
  return vector::BitCastOp::create(b, VectorType::get(2 * std::ssize(words), element), joined);
}

/// The first slot of each run of `length` in `piece`.
SmallVector<Slot> runsIn(Piece piece, const Geometry &geometry, int64_t length) {
  SmallVector<Slot> runs;
  for (int64_t across : llvm::seq(piece.across, piece.across + piece.blocks))
    for (Slot slot{piece.down, across, 0}; slot.element < geometry.elements; slot.element += length)
      if (Slot own = geometry.canonical(slot);
          geometry.isLive(slot) && own.down == slot.down && own.element == slot.element)
        runs.push_back(slot);
  return runs;
}

void store(Registers &registers, tile::StoreOp op, Piece piece) {
  ImplicitLocOpBuilder &b = registers.builder();
  b.setLoc(op.getLoc());
  Geometry geometry = registers.geometryOf(op.getValue());
  Type element = tile::elementOf(op.getValue().getType());
  if (int64_t blocks = tradedBlocks(op, registers.device)) {
    for (const Trade &pairs : tradesIn(piece, blocks)) {
      if (!geometry.isLive(pairs.front()))
        continue;
      auto words = llvm::map_to_vector(
          pairs, [&](Slot slot) { return wordsOf(b, registers.getPair(op.getValue(), slot))[0]; });
      transpose(registers, words);
      auto [memory, address, condition] =
          pointerOf(registers, op, pairs.front(), shiftOf(registers.positions, pairs));
      thread::StoreOp::create(b, runOf(b, words, element), memory, address.first, address.second,
                              condition);
    }
    return;
  }
  int64_t length = runLength(op, geometry);
  for (Slot slot : runsIn(piece, geometry, length)) {
    auto values = llvm::map_to_vector(llvm::seq(length), [&](int64_t next) {
      return registers.get(op.getValue(), {slot.down, slot.across, slot.element + next});
    });
    storeRun(registers, pointerOf(registers, op, slot), element, values);
  }
}

class Stream {
public:
  Stream(Registers &registers, tile::LoadOp op)
      : registers(registers), op(op), geometry(registers.geometryOf(op)),
        element(tile::elementOf(op.getType())), blocks(tradedBlocks(op, registers.device)) {}

  /// For each block of a piece.
  int64_t registersInFlight() const {
    return geometry.elements / (blocks != 0 || !geometry.extent.isFull() ? 2 : 1);
  }

  void start(Piece piece) {
    ImplicitLocOpBuilder &b = registers.builder();
    b.setLoc(op.getLoc());
    if (blocks == 0)
      return loadPlainly(piece);
    for (const Trade &pairs : tradesIn(piece, blocks)) {
      auto [memory, address, condition] =
          pointerOf(registers, op, pairs.front(), shiftOf(registers.positions, pairs));
      inFlight.push_back(thread::LoadOp::create(b, VectorType::get(2 * std::ssize(pairs), element),
                                                memory, address.first, address.second, condition));
    }
  }

  /// In the order of `start`. Trading waits for the load, so it comes as late as it can.
  void finish(Piece piece) {
    ImplicitLocOpBuilder &b = registers.builder();
    for (const Trade &pairs : blocks ? tradesIn(piece, blocks) : SmallVector<Trade>()) {
      SmallVector<Value> words = wordsOf(b, inFlight[finished++]);
      transpose(registers, words);
      for (auto [slot, word] : llvm::zip(pairs, words))
        registers.setPair(op, slot, runOf(b, word, element));
    }
  }

private:
  void loadPlainly(Piece piece) {
    int64_t length = runLength(op, geometry);
    for (Slot slot : runsIn(piece, geometry, length))
      for (auto [next, value] :
           llvm::enumerate(loadRun(registers, pointerOf(registers, op, slot), element, length)))
        registers.set(op, {slot.down, slot.across, slot.element + int64_t(next)}, value);
  }

  Registers &registers;
  tile::LoadOp op;
  Geometry geometry;
  Type element;
  int64_t blocks;
  SmallVector<Value> inFlight;
  size_t finished = 0;
};

/// Takes those of the streamed loads that `stores` are the first to need.
std::vector<Stream> streamsInto(Registers &registers, ArrayRef<tile::StoreOp> stores) {
  SetVector<Operation *> needed(stores.begin(), stores.end());
  std::vector<Stream> streams;
  for (size_t next = 0; next < needed.size() && !registers.streamedLoads.empty(); ++next)
    for (Value operand : needed[next]->getOperands()) {
      Operation *op = operand.getDefiningOp();
      if (isa_and_present<tile::MapOp, tile::BroadcastOp>(op))
        needed.insert(op);
      else if (registers.streamedLoads.erase(op))
        streams.emplace_back(registers, cast<tile::LoadOp>(op));
    }
  return streams;
}

SmallVector<Piece> piecesOf(const Geometry &geometry) {
  int64_t blocks = geometry.kind == tile::LayoutKind::Fragments ? 2 : 1;
  SmallVector<Piece> pieces;
  for (int64_t down : llvm::seq(geometry.repeats.rows))
    for (int64_t across = 0; across < geometry.repeats.cols; across += blocks)
      pieces.push_back({down, across, std::min(blocks, geometry.repeats.cols - across)});
  return pieces;
}

} // namespace

// Piece by piece, so that what the tiles are made of is not all live at once.
void lowerStores(Registers &registers, ArrayRef<tile::StoreOp> ops) {
  SmallVector<Piece> pieces = piecesOf(registers.geometryOf(tile::StoreOp(ops.front()).getValue()));
  std::vector<Stream> streams = streamsInto(registers, ops);
  // A bias then serves all rows at once.
  if (!streams.empty())
    std::ranges::stable_sort(pieces, {}, &Piece::across);
  int64_t each =
      llvm::sum_of(llvm::map_range(streams, std::mem_fn(&Stream::registersInFlight)), int64_t{0}) *
      pieces.front().blocks;
  size_t ahead = std::max<int64_t>(kStreamedRegisters / std::max<int64_t>(each, 1), 2), started = 0;
  for (auto [number, piece] : llvm::enumerate(pieces)) {
    for (; started < std::min(number + ahead, pieces.size()); ++started)
      for (Stream &stream : streams)
        stream.start(pieces[started]);
    for (Stream &stream : streams)
      stream.finish(piece);
    for (tile::StoreOp op : ops)
      store(registers, op, piece);
  }
}

} // namespace nnc::distribution
