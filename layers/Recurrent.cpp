#include "layers/Recurrent.h"

#include "layers/Generators.h"
#include "layers/Linear.h"

namespace nnc::layers {
namespace {

// Each gate has matmuls of its own. A thread then holds the same unit of every gate, and a step
// needs no exchange between them.
class Gates {
public:
  Gates(const CellParameters &parameters, Expr x, Expr hidden)
      : parameters(parameters), x(x), hidden(hidden) {}

  Expr ofInput(int64_t gate) const {
    return addBias(linear(x, part(parameters.inputWeight, gate)), part(parameters.inputBias, gate),
                   1);
  }
  Expr ofHidden(int64_t gate, Expr instead = {}) const {
    return addBias(linear(instead ? instead : hidden, part(parameters.hiddenWeight, gate)),
                   part(parameters.hiddenBias, gate), 1);
  }
  Expr sum(int64_t gate) const {
    Expr early = ofInput(gate);
    return early + ofHidden(gate);
  }
  Expr operator()(MapKind activation, int64_t gate) const { return map(activation, sum(gate)); }
  Expr peeping(int64_t gate, int64_t peephole, Expr cell) const {
    int64_t units = hidden.shape().back();
    Expr all = parameters.peepholes;
    return map(MapKind::Sigmoid,
               all ? sum(gate) + cell * slice(all, 0, peephole * units, units) : sum(gate));
  }

private:
  Expr part(Expr all, int64_t gate) const {
    int64_t units = hidden.shape().back();
    return slice(all, 0, (parameters.gateOrder.empty() ? gate : parameters.gateOrder[gate]) * units,
                 units);
  }

  const CellParameters &parameters;
  Expr x, hidden;
};

SmallVector<Expr> stepLstm(const Gates &gates, Expr cell) {
  Expr input = gates.peeping(0, 0, cell), forget = gates.peeping(1, 2, cell);
  Expr candidate = gates(MapKind::Tanh, 2), kept = forget * cell, next = kept + input * candidate;
  Expr output = gates.peeping(3, 1, next);
  return {output * map(MapKind::Tanh, next), next};
}

Expr stepGru(const Gates &gates, Expr hidden, bool resetsFirst) {
  Expr reset = gates(MapKind::Sigmoid, 0), update = gates(MapKind::Sigmoid, 1),
       early = gates.ofInput(2);
  Expr late = resetsFirst ? gates.ofHidden(2, reset * hidden) : reset * gates.ofHidden(2);
  Expr candidate = map(MapKind::Tanh, early + late);
  return candidate + update * (hidden - candidate);
}

SmallVector<Expr> step(Cell cell, const Gates &gates, Expr state) {
  if (cell == Cell::Lstm)
    return stepLstm(gates, state);
  if (gatesOf(cell) > 1)
    return {stepGru(gates, state, cell == Cell::ResetFirstGru)};
  return {gates(cell == Cell::Tanh ? MapKind::Tanh : MapKind::Relu, 0)};
}

} // namespace

Recurrence recur(Cell cell, Expr x, const CellParameters &parameters, ArrayRef<Expr> starts,
                 bool reverse, Expr lengths) {
  return runSteps(x.shape()[1], starts, reverse, [&](auto enter, ArrayRef<Expr> states) {
    SmallVector<Expr> next = step(cell, Gates(parameters, enter(x), states.front()), states.back());
    Expr output = next.front();
    if (lengths) {
      ArrayRef<int64_t> steps = x.shape().take_front(2);
      Expr isLive = enter(positions(x.builder(), steps, 1) < broadcast(lengths, steps, 0));
      output = selectRows(isLive, output, output.scalar(0));
      for (auto [value, old] : llvm::zip_equal(next, states))
        value = selectRows(isLive, value, old);
    }
    next.insert(next.begin(), output);
    return next;
  });
}

} // namespace nnc::layers
