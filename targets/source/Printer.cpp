// Walks a kernel. Values that cross a loop or a branch go through variables, so a loop of no trips
// gives its initial values.

#include "targets/source/Printer.h"

#include "passes/thread/Passes.h"
#include "passes/thread/ScalarCode.h"
#include "targets/source/Scalars.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

namespace nnc::source {
namespace {

/// A short loop waits for its loads in each trip, unless those of later trips can start early.
/// Where other workgroups fill those waits, the longer code would only crowd the instruction cache.
int64_t unrollFactor(scf::ForOp loop) {
  constexpr size_t kMostOps = 2048;
  std::optional<APInt> trips = loop.getStaticTripCount();
  if (!trips || !loop->getParentOfType<thread::KernelOp>().getSharedBudget() ||
      !llvm::all_of(*loop.getBody(), [](Operation &op) {
        return op.getNumRegions() == 0 && !isa<thread::BarrierOp>(op);
      }))
    return 1;
  auto most = int64_t(llvm::bit_floor(kMostOps / loop.getBody()->getOperations().size()));
  return std::min(trips->getSExtValue(), most);
}

class Printer {
public:
  explicit Printer(Language &language)
      : language(language), code(language.code), spell(language.spellings) {}

  void print(Block &block) {
    for (Operation &op : block) {
      if (unknown)
        return;
      if (isa<thread::KernelOp>(block.getParentOp()))
        language.introduce(&op);
      llvm::TypeSwitch<Operation *>(&op)
          .Case<thread::SharedOp, thread::PrefetchOp, scf::YieldOp>([](Operation *) {})
          .Case<scf::ForOp, scf::IfOp, thread::StoreOp, thread::AtomicOp, thread::BarrierOp,
                vector::ToElementsOp>([&](auto typed) { print(typed); })
          .Case<arith::ConstantOp, thread::IdOp, thread::WorkgroupOp, thread::WorkgroupsOp,
                thread::LaunchConstantOp, thread::ShuffleOp, thread::LoadOp, vector::FromElementsOp,
                vector::BroadcastOp, vector::ExtractOp, vector::InsertOp>(
              [&](auto typed) { bind(typed->getResults(), lanesOf(typed)); })
          .Case<thread::SubgroupOp, thread::LoadMatrixOp, thread::StoreMatrixOp,
                thread::MultiplyMatrixOp, thread::ConvertMatrixOp, thread::JoinMatrixOp,
                thread::SplitMatrixOp>([&](auto typed) {
            if (Matrices *matrices = language.matrices())
              bind(typed->getResults(), lanesOf(typed, *matrices));
            else
              unknown = typed;
          })
          .Default([&](Operation *other) {
            isPackedMultiplyAdd(other) ? printPacked(other) : printLanewise(other);
          });
    }
  }

  /// The op that stopped the printing.
  Operation *unknown = nullptr;

private:
  void bind(ValueRange range, ArrayRef<Expr> lanes) {
    for (Value value : range) {
      size_t count = laneCount(value.getType());
      values[value] = Lanes(lanes.take_front(count));
      lanes = lanes.drop_front(count);
    }
  }
  /// Null for an absent operand.
  Expr scalar(Value value) const { return value ? values.at(value).front() : nullptr; }
  Lanes joined(ValueRange range) const {
    Lanes lanes;
    for (Value value : range)
      lanes.append(values.at(value));
    return lanes;
  }

  //===--- Arithmetic ---===//

  void printLanewise(Operation *op) {
    if (!isa<arith::ArithDialect, math::MathDialect>(op->getDialect()) || op->getNumResults() != 1)
      return printOwn(op);
    Lanes results;
    for (int64_t lane : llvm::seq(laneCount(op->getResultTypes().front()))) {
      // The condition of a select may be one scalar for all lanes.
      auto operands = llvm::map_to_vector<3>(op->getOperands(), [&](Value operand) {
        return values.at(operand)[lane % laneCount(operand.getType())];
      });
      results.push_back(printScalar(language, op, operands));
    }
    if (!results.front())
      unknown = op;
    bind(op->getResults(), results);
  }

  /// A memory's place among the operands is null.
  void printOwn(Operation *op) {
    auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
      return values.contains(operand) ? scalar(operand) : nullptr;
    });
    if (std::optional<Lanes> results = language.printOwn(op, operands))
      bind(op->getResults(), *results);
    else
      unknown = op;
  }

  void printPacked(Operation *op) {
    Lanes results = language.packedMultiplyAdd(
        llvm::map_to_vector(op->getOperands(), [&](Value operand) { return values.at(operand); }));
    if (results.empty())
      unknown = op;
    else
      bind(op->getResults(), results);
  }

  Lanes lanesOf(arith::ConstantOp op) {
    auto dense = dyn_cast<DenseElementsAttr>(op.getValue());
    if (!dense)
      return {printConstant(language, op.getValue())};
    return llvm::map_to_vector<4>(dense.getValues<Attribute>(), [&](Attribute lane) {
      return printConstant(language, cast<TypedAttr>(lane));
    });
  }

  Lanes lanesOf(vector::FromElementsOp op) { return joined(op.getElements()); }
  Lanes lanesOf(vector::BroadcastOp op) {
    return Lanes(laneCount(op.getType()), scalar(op.getSource()));
  }

  size_t positionOf(auto access) {
    if (!access.hasDynamicPosition())
      return access.getStaticPosition().front();
    unknown = access;
    return 0;
  }

  Lanes lanesOf(vector::ExtractOp op) { return {values.at(op.getSource())[positionOf(op)]}; }

  Lanes lanesOf(vector::InsertOp op) {
    Lanes lanes = values.at(op.getDest());
    lanes[positionOf(op)] = scalar(op.getValueToStore());
    return lanes;
  }

  void print(vector::ToElementsOp op) { bind(op.getElements(), joined(op.getSource())); }

  //===--- Threads and memory ---===//

  Lanes lanesOf(thread::IdOp) { return {code.atom(kThreadId)}; }
  Lanes lanesOf(thread::WorkgroupOp) { return {code.atom(kGroupId)}; }
  Lanes lanesOf(thread::WorkgroupsOp) { return {code.atom(kGroupCount)}; }
  Lanes lanesOf(thread::LaunchConstantOp op) {
    return {language.launchConstant(int64_t(op.getPosition()))};
  }

  Lanes lanesOf(thread::ShuffleOp op) {
    if (spell.shuffle.pattern.empty())
      unknown = op;
    return {code.read(language.typeOf(op.getType()), spell.shuffle,
                      {scalar(op.getValue()), code.word(op.getMask())})};
  }

  Access accessOf(auto op) const {
    Type type = movedBy(op);
    return {.memory = op.getMemory(),
            .index = scalar(op.getIndex()),
            .offset = int64_t(op.getOffset()),
            .element = getElementTypeOrSelf(type),
            .lanes = laneCount(type),
            .condition = scalar(op.getCondition())};
  }

  Lanes lanesOf(thread::LoadOp op) { return language.load(accessOf(op)); }
  void print(thread::StoreOp op) { language.store(accessOf(op), values.at(op.getValue())); }
  void print(thread::AtomicOp op) {
    Access access = accessOf(op);
    auto [call, index] = language.atomic(op.getKind(), access);
    if (op.getOld())
      bind(op.getOld(), code.read(spell.word, call, {index, scalar(op.getValue())}));
    else
      code.statement(call + ";", {index, scalar(op.getValue())}, access.condition);
  }
  void print(thread::BarrierOp) { code.statement(spell.barrier); }

  //===--- Matrices ---===//

  Access firstOf(auto op, thread::CooperativeType type) const {
    return {op.getMemory(), scalar(op.getIndex()), int64_t(op.getOffset()), type.getElement(), 1};
  }

  Lanes lanesOf(thread::SubgroupOp, Matrices &) { return {code.atom(kSubgroupId)}; }
  Lanes lanesOf(thread::LoadMatrixOp op, Matrices &matrices) {
    return {matrices.loadMatrix(firstOf(op, op.getType()), int64_t(op.getStride()),
                                op.getTransposed())};
  }
  Lanes lanesOf(thread::StoreMatrixOp op, Matrices &matrices) {
    matrices.storeMatrix(firstOf(op, op.getValue().getType()), int64_t(op.getStride()),
                         scalar(op.getValue()));
    return {};
  }
  Lanes lanesOf(thread::MultiplyMatrixOp op, Matrices &matrices) {
    return {matrices.multiplyMatrices(scalar(op.getA()), scalar(op.getB()), scalar(op.getC()))};
  }
  Lanes lanesOf(thread::ConvertMatrixOp op, Matrices &matrices) {
    Lanes share = matrices.splitMatrix(scalar(op.getInput()), op.getInput().getType().getElement());
    return {matrices.joinMatrix(share, op.getType().getElement())};
  }
  Lanes lanesOf(thread::JoinMatrixOp op, Matrices &matrices) {
    return {matrices.joinMatrix(joined(op.getElements()), op.getType().getElement())};
  }
  Lanes lanesOf(thread::SplitMatrixOp op, Matrices &matrices) {
    return matrices.splitMatrix(scalar(op.getInput()), op.getInput().getType().getElement());
  }

  //===--- Control flow ---===//

  /// An operand that decides how often the body of `op` runs.
  Expr control(Operation *op, Value operand) {
    return holdsBarrier(op) ? language.uniform(operand, scalar(operand)) : scalar(operand);
  }

  /// A variable for each lane that a loop carries. A sum that passes from one loop to another, and
  /// has no other use, stays in its variable.
  Lanes carriedBy(scf::ForOp op) {
    Lanes variables;
    for (Value initial : op.getInitArgs()) {
      bool passesOn = initial.hasOneUse() && initial.getParentBlock() == op->getBlock() &&
                      (isa<BlockArgument>(initial) || initial.getDefiningOp<scf::ForOp>());
      auto matrix = dyn_cast<thread::CooperativeType>(initial.getType());
      std::string type = matrix ? language.matrices()->matrixType(matrix.getElement())
                                : language.typeOf(getElementTypeOrSelf(initial)).str();
      for (Expr lane : values.at(initial))
        variables.push_back(
            passesOn && lane->kind == Node::Kind::Variable ? lane : code.variable(type, lane));
    }
    return variables;
  }

  Lanes resultsOf(scf::IfOp op) {
    Lanes variables;
    for (Type type : op.getResultTypes()) {
      Type element = getElementTypeOrSelf(type);
      Expr zero = printConstant(language, Builder(op).getZeroAttr(element));
      std::generate_n(std::back_inserter(variables), laneCount(type),
                      [&] { return code.variable(language.typeOf(element), zero); });
    }
    return variables;
  }

  void printBody(Block &body, ArrayRef<Expr> results) {
    print(body);
    if (!unknown)
      code.assign(results, joined(body.getTerminator()->getOperands()));
  }

  void print(scf::ForOp op) {
    Expr first = control(op, op.getLowerBound()), end = control(op, op.getUpperBound()),
         step = control(op, op.getStep());
    Lanes carried = carriedBy(op);
    // Not `i`, since `i32` is a type in WGSL.
    Expr counter = code.atom(code.freshName("n"));
    bind(op.getInductionVar(), counter);
    bind(op.getRegionIterArgs(), carried);
    bind(op.getResults(), carried);

    auto isNatural = [](Expr bound) { return bound->bits && int32_t(*bound->bits) >= 0; };
    bool isSigned = !op.getUnsignedCmp() && !(isNatural(first) && isNatural(end));
    if (isSigned)
      end = asSigned(language, end);
    end->pinned = step->pinned = true;
    if (int64_t factor = spell.unroll ? unrollFactor(op) : 1; factor > 1)
      code.statement(llvm::formatv(spell.unroll, factor).str());
    code.block(isSigned ? spell.signedLoop : spell.loop, {counter, first, end, step},
               [&] { printBody(*op.getBody(), carried); });
  }

  void print(scf::IfOp op) {
    Expr condition = control(op, op.getCondition());
    Lanes results = resultsOf(op);
    bind(op.getResults(), results);
    code.block("if ($0)", condition, [&] { printBody(*op.thenBlock(), results); });
    if (op.elseBlock())
      code.block("else", {}, [&] { printBody(*op.elseBlock(), results); });
  }

  Language &language;
  Code &code;
  const Spellings &spell;
  DenseMap<Value, Lanes> values;
};

} // namespace

FailureOr<KernelCode> printKernel(thread::KernelOp kernel, Language &language) {
  Builder builder(kernel);
  fenceProducts(kernel);
  expandTruncations(kernel, builder.getBF16Type());
  if (language.spellings.roundToHalf.pattern.empty())
    expandTruncations(kernel, builder.getF16Type());

  Printer printer(language);
  printer.print(*kernel.getBody());
  if (printer.unknown)
    return printer.unknown->emitOpError("has no translation for this target");
  std::string symbol = "nnc_" + plainName(kernel.getSymName());
  return KernelCode{language.file(symbol, language.code.print()), symbol, language.sharedBytes()};
}

} // namespace nnc::source
