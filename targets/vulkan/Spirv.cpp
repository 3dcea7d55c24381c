// Walks a kernel. Values that cross a loop or a branch go through variables, which drivers turn
// back into registers; so a loop of no trips gives its initial values.

#include "targets/vulkan/Spirv.h"

#include "passes/thread/Passes.h"
#include "passes/thread/ScalarCode.h"
#include "targets/vulkan/Matrices.h"
#include "targets/vulkan/Memory.h"
#include "targets/vulkan/Scalars.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Target/SPIRV/Serialization.h"
#include "llvm/ADT/TypeSwitch.h"

namespace nnc::vulkan {
namespace {

template <typename... Ops>
bool contains(Operation *outer) {
  return outer
      ->walk([](Operation *op) {
        return isa<Ops...>(op) ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
}

/// Whether `op` is the relu of an element of a matmul, perhaps with a bias.
bool isReluOfProduct(Operation *op) {
  auto isProduct = [](Value value) {
    auto share = value.getDefiningOp<thread::ToFragmentsOp>();
    return share && isa_and_present<thread::MultiplyMatrixOp>(share.getInput().getDefiningOp());
  };
  auto relu = dyn_cast<arith::MaximumFOp>(op);
  if (!relu || !matchPattern(relu.getRhs(), m_PosZeroFloat()))
    return false;
  auto sum = relu.getLhs().getDefiningOp<arith::AddFOp>();
  return sum ? llvm::any_of(sum.getOperands(), isProduct) : isProduct(relu.getLhs());
}

class KernelTranslator {
public:
  KernelTranslator(thread::KernelOp kernel, const Device &device)
      : kernel(kernel), keepsLoops(device.keepsLoops),
        usesFragments(contains<thread::FromFragmentsOp, thread::ToFragmentsOp>(kernel)),
        usesSubgroups(usesFragments || contains<thread::ShuffleOp, thread::SubgroupOp>(kernel)),
        builder(kernel.getLoc(), device,
                usesFragments || contains<thread::LoadMatrixOp, thread::JoinMatrixOp>(kernel)),
        memory(builder, kernel) {}

  FailureOr<Shader> translate() {
    for (FloatType narrow : {builder.getBF16Type(), builder.getF16Type()})
      if (!builder.hasNarrow(narrow))
        expandTruncations(kernel, narrow);
    if (!builder.hasFloatControls())
      fenceProducts(kernel);
    if (keepsLoops) {
      combineEarly(kernel);
      recomputePositions(kernel);
    }
    if (usesFragments)
      findings.emplace(builder);
    translate(*kernel.getBody());
    if (unknown)
      return unknown->emitOpError("has no translation for this target");
    builder.makeFloatsStrict();

    Shader shader{.sharedBytes = memory.sharedBytes(), .needsVulkan13 = builder.usesMatrices()};
    if (failed(spirv::serialize(builder.finish(int64_t(kernel.getThreads())), shader.words,
                                {.emitSymbolName = false})))
      return failure();
    return shader;
  }

private:
  size_t laneCount(Type type) const {
    if (auto matrix = dyn_cast<thread::CooperativeType>(type))
      return matrix.getRows() / builder.stripOf(matrix).getRows();
    auto vector = dyn_cast<VectorType>(type);
    return vector ? vector.getNumElements() : 1;
  }

  void translate(Block &block) {
    for (Operation &op : block) {
      if (unknown)
        return;
      llvm::TypeSwitch<Operation *>(&op)
          .Case<thread::SharedOp, thread::PrefetchOp, scf::YieldOp>([](Operation *) {})
          .Case<scf::ForOp, scf::IfOp, thread::StoreOp, thread::AtomicOp, thread::StoreMatrixOp,
                thread::BarrierOp, thread::SplitMatrixOp, thread::ToFragmentsOp,
                vector::ToElementsOp>([&](auto typed) { emit(typed); })
          .Case<arith::ConstantOp, thread::IdOp, thread::SubgroupOp, thread::WorkgroupOp,
                thread::WorkgroupsOp, thread::LaunchConstantOp, thread::ShuffleOp, thread::LoadOp,
                thread::LoadMatrixOp, thread::MultiplyMatrixOp, thread::ConvertMatrixOp,
                thread::JoinMatrixOp, thread::FromFragmentsOp, vector::BitCastOp,
                vector::FromElementsOp, vector::BroadcastOp, vector::ExtractOp, vector::InsertOp,
                vector::ExtractStridedSliceOp, vector::ShuffleOp>(
              [&](auto typed) { bind(typed->getResult(0), resultOf(typed)); })
          .Default([&](Operation *other) {
            isPackedMultiplyAdd(other) ? emitPacked(other) : emitLanewise(other);
          });
    }
  }

  void bind(Value value, Lanes lanes) {
    if (llvm::any_of(value.getUsers(), isPackedMultiplyAdd))
      pairs[value] = builder.make<spirv::CompositeConstructOp>(value.getType(), lanes);
    values[value] = std::move(lanes);
  }
  void bind(Value value, Value lane) { values[value] = {lane}; }
  void bindAll(ValueRange range, ArrayRef<Value> lanes) {
    for (Value value : range) {
      size_t count = laneCount(value.getType());
      bind(value, Lanes(lanes.take_front(count)));
      lanes = lanes.drop_front(count);
    }
  }
  /// Null for an absent operand.
  Value scalar(Value value) const { return value ? values.at(value).front() : nullptr; }
  Lanes lanesOf(ValueRange range) const {
    Lanes lanes;
    for (Value value : range)
      lanes.append(values.at(value));
    return lanes;
  }
  Address placeOf(auto access) const {
    return {access.getMemory(), scalar(access.getIndex()), int64_t(access.getOffset())};
  }

  //===--- Arithmetic ---===//

  void emitLanewise(Operation *op) {
    if (!isa<arith::ArithDialect, math::MathDialect>(op->getDialect()) ||
        op->getNumResults() != 1) {
      unknown = op;
      return;
    }
    Lanes results;
    for (size_t lane : llvm::seq(laneCount(op->getResultTypes().front()))) {
      // The condition of a select may be one scalar for all lanes.
      auto operands = llvm::map_to_vector<3>(op->getOperands(), [&](Value operand) {
        return values.at(operand)[lane % laneCount(operand.getType())];
      });
      results.push_back(translateScalar(builder, op, operands));
    }
    if (!results.front())
      unknown = op;
    else if (findings && isReluOfProduct(op))
      results = {findings->relu(scalar(op->getOperand(0)), results.front())};
    bind(op->getResult(0), results);
  }

  void emitPacked(Operation *op) {
    auto operands = llvm::map_to_vector(op->getOperands(), [&](Value x) { return pairs.at(x); });
    Value result = op->getResult(0);
    Value sum = pairs[result] = builder.make<spirv::GLFmaOp>(result.getType(), operands);
    if (!llvm::all_of(result.getUsers(), isPackedMultiplyAdd))
      values[result] = llvm::map_to_vector<4>(llvm::seq(2), [&](int32_t lane) -> Value {
        return builder.make<spirv::CompositeExtractOp>(sum, ArrayRef(lane));
      });
  }

  Lanes resultOf(arith::ConstantOp op) {
    auto dense = dyn_cast<DenseElementsAttr>(op.getValue());
    if (!dense)
      return {translateConstant(builder, op.getValue())};
    Lanes lanes;
    for (Attribute lane : dense.getValues<Attribute>())
      lanes.push_back(translateConstant(builder, cast<TypedAttr>(lane)));
    return lanes;
  }

  Lanes resultOf(vector::FromElementsOp op) { return lanesOf(op.getElements()); }
  Lanes resultOf(vector::BroadcastOp op) {
    return Lanes(laneCount(op.getType()), scalar(op.getSource()));
  }

  size_t laneOf(auto access) {
    if (!access.hasDynamicPosition())
      return access.getStaticPosition().front();
    unknown = access;
    return 0;
  }

  Value resultOf(vector::ExtractOp op) { return values.at(op.getSource())[laneOf(op)]; }

  Lanes resultOf(vector::InsertOp op) {
    Lanes lanes = values.at(op.getDest());
    lanes[laneOf(op)] = scalar(op.getValueToStore());
    return lanes;
  }

  Lanes resultOf(vector::ExtractStridedSliceOp op) {
    size_t first = cast<IntegerAttr>(op.getOffsets()[0]).getInt();
    return Lanes(ArrayRef(values.at(op.getSource())).slice(first, laneCount(op.getType())));
  }

  Lanes resultOf(vector::ShuffleOp op) {
    Lanes both = lanesOf(op->getOperands());
    // A negative position means any value.
    return llvm::map_to_vector<4>(op.getMask(),
                                  [&](int64_t lane) { return both[std::max<int64_t>(lane, 0)]; });
  }

  /// Between words, and narrower elements that fill them.
  Lanes resultOf(vector::BitCastOp op) {
    Type from = op.getSourceVectorType().getElementType();
    return memory.unpack(memory.pack(values.at(op.getSource()), from, builder.getI32Type()),
                         op.getType());
  }

  void emit(vector::ToElementsOp op) { bindAll(op.getElements(), lanesOf(op.getSource())); }

  //===--- Threads and memory ---===//

  Value resultOf(thread::IdOp) {
    if (!usesSubgroups)
      return builder.builtIn(spirv::BuiltIn::LocalInvocationId);
    // Vulkan does not say which invocations form a subgroup, so number them by their subgroup.
    // Its size is read, since variants for different sizes can share a kernel.
    Value subgroup = builder.builtIn(spirv::BuiltIn::SubgroupId);
    Value first =
        builder.make<spirv::IMulOp>(subgroup, builder.builtIn(spirv::BuiltIn::SubgroupSize));
    return builder.make<spirv::IAddOp>(first,
                                       builder.builtIn(spirv::BuiltIn::SubgroupLocalInvocationId));
  }

  Value resultOf(thread::SubgroupOp) { return builder.builtIn(spirv::BuiltIn::SubgroupId); }
  Value resultOf(thread::WorkgroupOp) { return builder.builtIn(spirv::BuiltIn::WorkgroupId); }
  Value resultOf(thread::WorkgroupsOp) { return builder.builtIn(spirv::BuiltIn::NumWorkgroups); }
  Value resultOf(thread::LaunchConstantOp op) {
    return memory.launchConstant(int64_t(op.getPosition()));
  }

  Value resultOf(thread::ShuffleOp op) {
    builder.require(spirv::Capability::GroupNonUniformShuffle);
    return builder.make<spirv::GroupNonUniformShuffleXorOp>(
        spirv::Scope::Subgroup, scalar(op.getValue()), builder.integer(int64_t(op.getMask())));
  }

  void emit(thread::BarrierOp) { memory.barrier(); }
  Lanes resultOf(thread::LoadOp op) {
    return memory.load(placeOf(op), op.getType(), scalar(op.getCondition()));
  }
  void emit(thread::StoreOp op) {
    memory.store(values.at(op.getValue()), placeOf(op), op.getValue().getType(),
                 scalar(op.getCondition()));
  }
  void emit(thread::AtomicOp op) {
    auto combine = [&] { return memory.atomic(op.getKind(), scalar(op.getValue()), placeOf(op)); };
    if (op.getCondition())
      builder.buildIf(scalar(op.getCondition()), [&] { combine(); });
    else if (Value old = combine(); op.getOld())
      bind(op.getOld(), Lanes{old});
  }

  //===--- Cooperative matrices ---===//

  // A matrix has a lane for each strip of rows that the unit takes at once.

  Address stripAt(auto access, thread::CooperativeType type, size_t lane, int64_t rowStride) const {
    Address address = placeOf(access);
    address.offset += int64_t(lane) * builder.stripOf(type).getRows() * rowStride;
    return address;
  }

  Lanes resultOf(thread::LoadMatrixOp op) {
    auto stride = int64_t(op.getStride());
    return llvm::map_to_vector<4>(llvm::seq(laneCount(op.getType())), [&](size_t lane) {
      return memory.loadMatrix(stripAt(op, op.getType(), lane, op.getTransposed() ? 1 : stride),
                               op.getType(), stride, op.getTransposed());
    });
  }

  void emit(thread::StoreMatrixOp op) {
    auto stride = int64_t(op.getStride());
    thread::CooperativeType type = op.getValue().getType();
    for (auto [lane, strip] : llvm::enumerate(values.at(op.getValue())))
      memory.storeMatrix(strip, stripAt(op, type, lane, stride), type, stride);
  }

  Lanes resultOf(thread::MultiplyMatrixOp op) {
    Lanes sums;
    for (auto [a, c] : llvm::zip_equal(values.at(op.getA()), values.at(op.getC())))
      sums.push_back(builder.make<spirv::KHRCooperativeMatrixMulAddOp>(a, scalar(op.getB()), c));
    return sums;
  }

  Lanes resultOf(thread::ConvertMatrixOp op) {
    if (op.getType() == op.getInput().getType())
      return values.at(op.getInput());
    return llvm::map_to_vector<4>(values.at(op.getInput()), [&](Value strip) {
      return builder.make<spirv::FConvertOp>(builder.laneType(op.getType()), strip);
    });
  }

  Lanes resultOf(thread::JoinMatrixOp op) {
    Lanes elements = lanesOf(op.getElements());
    size_t strips = laneCount(op.getType()), share = elements.size() / strips;
    return llvm::map_to_vector<4>(llvm::seq(strips), [&](size_t lane) {
      return joinMatrix(builder, op.getType(), ArrayRef(elements).slice(lane * share, share));
    });
  }

  void emit(thread::SplitMatrixOp op) {
    Lanes elements, strips = values.at(op.getInput());
    for (Value strip : strips)
      elements.append(splitMatrix(builder, strip, op.getNumResults() / strips.size()));
    bindAll(op.getElements(), elements);
  }

  Value resultOf(thread::FromFragmentsOp op) {
    return joinMatrix(builder, op.getType(),
                      findings->reorder(op.getType().getUse(), lanesOf(op.getFragments())));
  }

  void emit(thread::ToFragmentsOp op) {
    size_t count = op.getNumResults() * laneCount(op.getType(0));
    bindAll(op.getFragments(),
            findings->reorder(op.getInput().getType().getUse(),
                              splitMatrix(builder, scalar(op.getInput()), count)));
  }

  //===--- Control flow ---===//

  /// A variable for each lane of each value.
  Lanes variablesFor(ValueRange range) {
    Lanes variables;
    for (Type type : range.getTypes())
      std::generate_n(std::back_inserter(variables), laneCount(type),
                      [&] { return builder.addVariable(builder.laneType(type)); });
    return variables;
  }

  void save(ArrayRef<Value> variables, ValueRange range) {
    if (unknown)
      return;
    for (auto [variable, lane] : llvm::zip_equal(variables, lanesOf(range)))
      spirv::StoreOp::create(builder, variable, lane);
  }

  void restore(ArrayRef<Value> variables, ValueRange range) {
    for (Value value : range) {
      size_t count = laneCount(value.getType());
      bind(value, llvm::map_to_vector<4>(variables.take_front(count), [&](Value variable) {
             return builder.make<spirv::LoadOp>(variable);
           }));
      variables = variables.drop_front(count);
    }
  }

  void emit(scf::ForOp op) {
    Lanes counter = variablesFor(op.getInductionVar()), carried = variablesFor(op.getResults());
    save(counter, op.getLowerBound());
    save(carried, op.getInitArgs());
    auto goesOn = [&] {
      restore(counter, op.getInductionVar());
      Value position = scalar(op.getInductionVar()), end = scalar(op.getUpperBound());
      return op.getUnsignedCmp() ? builder.make<spirv::ULessThanOp>(position, end)
                                 : builder.make<spirv::SLessThanOp>(position, end);
    };
    // NVIDIA's driver would unroll those with matrices. It then takes minutes to compile a large
    // model, and the longer code slows every step.
    bool staysRolled =
        contains<thread::MultiplyMatrixOp>(op) || (keepsLoops && contains<thread::LoadOp>(op));
    auto control = staysRolled ? spirv::LoopControl::DontUnroll : spirv::LoopControl::None;
    builder.buildWhile(control, goesOn, [&] {
      restore(carried, op.getRegionIterArgs());
      translate(*op.getBody());
      save(carried, op.getYieldedValues());
      spirv::StoreOp::create(
          builder, counter[0],
          builder.make<spirv::IAddOp>(scalar(op.getInductionVar()), scalar(op.getStep())));
    });
    restore(carried, op.getResults());
  }

  void emit(scf::IfOp op) {
    Lanes results = variablesFor(op.getResults());
    auto emitArm = [&](Block *arm) {
      if (!arm)
        return;
      translate(*arm);
      save(results, arm->getTerminator()->getOperands());
    };
    builder.buildIf(
        scalar(op.getCondition()), [&] { emitArm(op.thenBlock()); },
        [&] { emitArm(op.elseBlock()); });
    restore(results, op.getResults());
  }

  thread::KernelOp kernel;
  bool keepsLoops, usesFragments, usesSubgroups;
  ShaderBuilder builder;
  Memory memory;
  std::optional<Findings> findings;
  DenseMap<Value, Lanes> values;
  /// The pairs of f16 that packed arithmetic reads or gives, as vectors.
  DenseMap<Value, Value> pairs;
  /// The op that stopped the translation.
  Operation *unknown = nullptr;
};

} // namespace

void registerSpirvDialect(DialectRegistry &registry) { registry.insert<spirv::SPIRVDialect>(); }

FailureOr<Shader> translateToSpirv(thread::KernelOp kernel, const Device &device) {
  return KernelTranslator(kernel, device).translate();
}

} // namespace nnc::vulkan
