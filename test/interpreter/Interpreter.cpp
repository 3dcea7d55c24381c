#include "test/interpreter/Interpreter.h"

#include "dialects/nn/Evaluate.h"

#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

namespace nnc::interpreter {
using namespace nn;
namespace {

int64_t countOf(ArrayRef<int64_t> shape) { return llvm::product_of(shape); }

Shape stridesOf(ArrayRef<int64_t> shape) {
  Shape strides;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    strides.push_back(countOf(shape.drop_front(axis + 1)));
  return strides;
}

// result[i, j, ...] = x.elements[start + i * strides[0] + j * strides[1] + ...]
Tensor view(const Tensor &x, ArrayRef<int64_t> shape, ArrayRef<int64_t> strides,
            int64_t start = 0) {
  std::vector<int64_t> offsets{start};
  for (auto [size, stride] : llvm::zip(shape, strides)) {
    std::vector<int64_t> outer = std::exchange(offsets, {});
    for (int64_t offset : outer)
      for (int64_t index = 0; index < size; ++index)
        offsets.push_back(offset + index * stride);
  }
  Tensor result{Shape(shape)};
  for (int64_t offset : offsets)
    result.elements.push_back(x.elements[offset]);
  return result;
}

Tensor permuted(const Tensor &x, ArrayRef<int64_t> axes) {
  return view(x, picked(x.shape, axes), picked(stridesOf(x.shape), axes));
}

// Makes each run of elements along `axes` contiguous.
Tensor withAxesLast(const Tensor &x, ArrayRef<int64_t> axes) {
  Shape order = otherAxes(std::ssize(x.shape), axes);
  llvm::append_range(order, axes);
  return permuted(x, order);
}

template <typename Function>
Tensor generate(const Shape &shape, Function elementAt) {
  Tensor result{shape, std::vector<double>(countOf(shape))};
  for (auto [index, element] : llvm::enumerate(result.elements))
    element = elementAt(int64_t(index));
  return result;
}

class Execution {
public:
  Execution(EntryOp entry, Memory &memory, const Noise *noise)
      : symbols(entry->getParentOp()), memory(memory), noise(noise) {}

  LogicalResult run(EntryOp entry) {
    for (BatchOp op : entry.getOps<BatchOp>()) {
      if (failed(computeWithOperands(op.getSize())))
        return failure();
      batch = int64_t(valueOf(op.getSize()).elements.front());
    }
    for (Operation &op : *entry.getBody())
      if (!isa<WriteOp, BatchOp>(op) && failed(compute(&op)))
        return failure();
    for (WriteOp op : entry.getOps<WriteOp>())
      memory[symbols.lookup<GlobalOp>(op.getGlobal())] = valueOf(op.getValue());
    return success();
  }

private:
  LogicalResult computeWithOperands(Value value) {
    for (Value operand : value.getDefiningOp()->getOperands())
      if (failed(computeWithOperands(operand)))
        return failure();
    return compute(value.getDefiningOp());
  }

  LogicalResult compute(Operation *op) {
    FailureOr<Tensor> result =
        TypeSwitch<Operation *, FailureOr<Tensor>>(op)
            .Case<ReadOp, ReadRowsOp, ConstantOp, IotaOp, MapOp, ReduceOp, ContractOp, GatherOp,
                  ScatterOp, AllFiniteOp, BroadcastOp, ReshapeOp, PermuteOp, SliceOp, ShiftOp,
                  ConcatOp, DetachOp>([&](auto known) { return resultOf(known); })
            .Default([](Operation *other) { return other->emitOpError("can't be interpreted"); });
    if (succeeded(result))
      values[op->getResult(0)] = std::move(*result);
    return result;
  }

  const Tensor &valueOf(Value value) const { return values.at(value); }

  // In a double, the errors of many equal terms would add up, and show in finite differences.
  double sumOf(ArrayRef<double> terms) const {
    return noise ? noise->sum(terms) : double(llvm::sum_of(terms, 0.0L));
  }

  void cutToTf32(Tensor &x) const {
    if (noise)
      for (double &element : x.elements)
        element = noise->cutToTf32(element);
  }

  Shape shapeOf(Value value) const {
    Shape shape(typeOf(value).getShape());
    llvm::replace(shape, kBatch, batch);
    return shape;
  }

  // Null after an error.
  const Tensor *stored(Operation *reader, StringRef symbol) const {
    auto global = symbols.lookup<GlobalOp>(symbol);
    if (auto found = memory.find(global); found != memory.end())
      return &found->second;
    emitError(reader->getLoc(), "the ")
        << stringifyRole(global.getRole()) << " '" << global.getLabel() << "' has no value";
    return nullptr;
  }

  FailureOr<Tensor> resultOf(ReadOp op) {
    const Tensor *x = stored(op, op.getGlobal());
    if (!x)
      return failure();
    if (std::ssize(x->elements) < countOf(shapeOf(op)))
      return op.emitOpError("reads more rows than there are");
    return generate(shapeOf(op), [&](int64_t i) { return x->elements[i]; });
  }

  FailureOr<Tensor> resultOf(ReadRowsOp op) {
    const Tensor *x = stored(op, op.getGlobal());
    if (!x)
      return failure();
    const std::vector<double> &rows = valueOf(op.getRows()).elements;
    if (llvm::any_of(rows, [&](double row) { return row < 0 || row >= double(x->shape.front()); }))
      return op.emitOpError("reads a row out of range");
    int64_t width = stridesOf(x->shape).front();
    return generate(shapeOf(op), [&](int64_t i) {
      return x->elements[int64_t(rows[i / width]) * width + i % width];
    });
  }

  Tensor resultOf(ConstantOp op) {
    auto elements = op.getValue().value_begin<Attribute>();
    return generate(shapeOf(op), [&](int64_t i) { return numberOf(*(elements + i)); });
  }

  Tensor resultOf(IotaOp op) {
    return generate(shapeOf(op), [](int64_t i) { return double(i); });
  }

  Tensor resultOf(MapOp op) {
    auto inputs = llvm::map_to_vector(op.getInputs(), [&](Value x) { return &valueOf(x); });
    return generate(shapeOf(op), [&](int64_t i) {
      SmallVector<double, 3> elements;
      for (const Tensor *input : inputs)
        elements.push_back(input->elements[i]);
      return noise ? noise->evaluate(op, elements) : evaluate(op, elements);
    });
  }

  Tensor resultOf(ReduceOp op) {
    Tensor x = withAxesLast(valueOf(op.getInput()), op.getAxes());
    int64_t length = countOf(ArrayRef(x.shape).take_back(op.getAxes().size()));
    bool wraps = typeOf(op).getElementType().isInteger();
    return generate(shapeOf(op), [&](int64_t i) {
      ArrayRef<double> run = ArrayRef(x.elements).slice(i * length, length);
      if (op.getKind() == ReduceKind::Sum)
        return wraps ? double(int32_t(int64_t(llvm::sum_of(run)))) : sumOf(run);
      double sign = op.getKind() == ReduceKind::Max ? 1 : -1, best = -sign * INFINITY;
      for (double element : run)
        if (sign * element > sign * best || std::isnan(element))
          best = element;
      return best;
    });
  }

  Tensor resultOf(ContractOp op) {
    Tensor lhs = withAxesLast(valueOf(op.getLhs()), op.getLhsAxes());
    Tensor rhs = withAxesLast(valueOf(op.getRhs()), op.getRhsAxes());
    size_t summed = op.getLhsAxes().size();
    int64_t k = countOf(ArrayRef(lhs.shape).take_back(summed));
    int64_t m = countOf(ArrayRef(lhs.shape).drop_front(op.getGroups()).drop_back(summed));
    int64_t n = countOf(ArrayRef(rhs.shape).drop_front(op.getGroups()).drop_back(summed));
    if (op.getTf32()) {
      cutToTf32(lhs);
      cutToTf32(rhs);
    }
    std::vector<double> terms(k);
    return generate(shapeOf(op), [&](int64_t i) {
      const double *row = lhs.elements.data() + i / n * k;
      const double *column = rhs.elements.data() + (i / (m * n) * n + i % n) * k;
      std::transform(row, row + k, column, terms.begin(), std::multiplies());
      return sumOf(terms);
    });
  }

  /// Visits each element of a gather's result that reads the table, and the element that it reads.
  static void forEachGathered(ArrayRef<int64_t> table, const Tensor &indices, uint64_t groups,
                              function_ref<void(int64_t gathered, int64_t inTable)> visit) {
    int64_t rows = table[groups], width = countOf(table.drop_front(groups + 1));
    int64_t perGroup = countOf(ArrayRef(indices.shape).drop_front(groups));
    for (int64_t i : llvm::seq(countOf(indices.shape)))
      if (auto row = int64_t(indices.elements[i]); row >= 0 && row < rows)
        for (int64_t column : llvm::seq(width))
          visit(i * width + column, (i / perGroup * rows + row) * width + column);
  }

  Tensor resultOf(GatherOp op) {
    const Tensor &table = valueOf(op.getTable());
    Tensor result = generate(shapeOf(op), [](int64_t) { return 0; });
    forEachGathered(table.shape, valueOf(op.getIndices()), op.getGroups(),
                    [&](int64_t to, int64_t from) { result.elements[to] = table.elements[from]; });
    return result;
  }

  Tensor resultOf(ScatterOp op) {
    Tensor table = valueOf(op.getTable());
    for (auto [updates, indices] : llvm::zip(op.getUpdates(), op.getIndices())) {
      const Tensor &terms = valueOf(updates);
      forEachGathered(table.shape, valueOf(indices), op.getGroups(), [&](int64_t from, int64_t to) {
        table.elements[to] += terms.elements[from];
      });
    }
    return table;
  }

  Tensor resultOf(AllFiniteOp op) {
    bool finite = llvm::all_of(op.getInputs(), [&](Value x) {
      return llvm::all_of(valueOf(x).elements, [](double e) { return std::isfinite(float(e)); });
    });
    return {{}, {double(finite)}};
  }

  Tensor resultOf(BroadcastOp op) {
    const Tensor &x = valueOf(op.getInput());
    Shape strides(typeOf(op).getRank(), 0);
    for (auto [axis, stride] : llvm::zip(op.getAxes(), stridesOf(x.shape)))
      strides[axis] = stride;
    return view(x, shapeOf(op), strides);
  }

  Tensor resultOf(ReshapeOp op) { return {shapeOf(op), valueOf(op.getInput()).elements}; }
  Tensor resultOf(PermuteOp op) { return permuted(valueOf(op.getInput()), op.getAxes()); }
  Tensor resultOf(DetachOp op) { return valueOf(op.getInput()); }

  Tensor resultOf(SliceOp op) {
    const Tensor &x = valueOf(op.getInput());
    Shape strides = stridesOf(x.shape);
    int64_t start = int64_t(op.getStart()) * strides[op.getAxis()];
    strides[op.getAxis()] *= op.getStep();
    return view(x, shapeOf(op), strides, start);
  }

  Tensor resultOf(ShiftOp op) {
    const Tensor &x = valueOf(op.getInput());
    Shift by = Shift::of(op);
    Shape strides = stridesOf(shapeOf(op));
    int64_t inner = strides[by.axis], length = x.shape[by.axis];
    return generate(shapeOf(op), [&](int64_t i) {
      int64_t tap = i / strides[by.tap] % x.shape[by.tap];
      int64_t at = i / inner % by.size * by.stride + tap * by.dilation + by.offset;
      if (at < 0 || at % by.spacing != 0 || at / by.spacing >= length)
        return by.fill;
      return x.elements[(i / inner / by.size * length + at / by.spacing) * inner + i % inner];
    });
  }

  Tensor resultOf(ConcatOp op) {
    Tensor result{shapeOf(op)};
    for (int64_t outer : llvm::seq(countOf(ArrayRef(result.shape).take_front(op.getAxis())))) {
      for (Value input : op.getInputs()) {
        const Tensor &x = valueOf(input);
        int64_t length = countOf(ArrayRef(x.shape).drop_front(op.getAxis()));
        llvm::append_range(result.elements, ArrayRef(x.elements).slice(outer * length, length));
      }
    }
    return result;
  }

  SymbolTable symbols;
  Memory &memory;
  const Noise *noise;
  DenseMap<Value, Tensor> values;
  int64_t batch = 0;
};

} // namespace

LogicalResult run(EntryOp entry, Memory &memory, const Noise *noise) {
  return Execution(entry, memory, noise).run(entry);
}

} // namespace nnc::interpreter
