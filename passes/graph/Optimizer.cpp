#include "passes/graph/Optimizer.h"

#include "passes/graph/Lookups.h"

#include <cmath>

namespace nnc {
using namespace nn;
namespace {

/// For each element of a parameter, whether a sparse update changes it. Null stands for all.
Expr usedPartOf(GlobalOp parameter, Value inObjective, Expr gradient) {
  if (isOnlyLookedUp(inObjective))
    return inUsedLookup(inObjective, gradient);
  return parameter.getSparse() ? inUsedRow(gradient) : Expr();
}

/// PyTorch's formulas, with its names for their state.
class Optimizer {
public:
  Optimizer(ObjectiveOp objective, Globals &globals, Expr step, Expr commit)
      : settings(objective.getOptimizer()), kind(settings.getAs<StringAttr>("kind")),
        globals(globals), builder(step.builder()), count(convert(step, builder.getF32Type()) + 1),
        commit(commit) {
    for (ReadOp op : objective.getOps<ReadOp>())
      reads[op.getGlobal()] = op;
  }

  /// `clipping` may be null.
  void apply(GlobalOp parameter, Expr gradient, Expr clipping, Expr rate) {
    Expr used =
        flag("sparse") ? usedPartOf(parameter, reads.at(parameter.getSymName()), gradient) : Expr();
    changes = used ? commit & used : commit;
    if (clipping)
      gradient = gradient * clipping;
    Expr old = read(builder, parameter), weight = old;
    if (double decay = setting("weight_decay"); decay != 0) {
      if (kind == "adamw")
        weight = weight * (1 - rate * decay);
      else
        gradient = gradient + decay * weight;
    }
    Expr change = kind == "sgd"       ? sgd(parameter, gradient, rate)
                  : kind == "rmsprop" ? rmsprop(parameter, gradient, rate)
                                      : adam(parameter, gradient, rate);
    write(parameter, select(changes, weight - change, old));
  }

private:
  Expr sgd(GlobalOp parameter, Expr gradient, Expr rate) {
    double momentum = setting("momentum");
    if (momentum == 0)
      return rate * gradient;
    Expr velocity = decayAndAdd(parameter, "momentum_buffer", momentum, gradient);
    return rate * (flag("nesterov") ? gradient + momentum * velocity : velocity);
  }

  Expr rmsprop(GlobalOp parameter, Expr gradient, Expr rate) {
    double alpha = setting("alpha");
    Expr square = decayAndAdd(parameter, "square_avg", alpha, (1 - alpha) * gradient * gradient);
    return rate * gradient / (map(MapKind::Sqrt, square) + setting("eps"));
  }

  Expr adam(GlobalOp parameter, Expr gradient, Expr rate) {
    double beta1 = setting("beta1"), beta2 = setting("beta2");
    Expr mean = decayAndAdd(parameter, "exp_avg", beta1, (1 - beta1) * gradient);
    Expr square = decayAndAdd(parameter, "exp_avg_sq", beta2, (1 - beta2) * gradient * gradient);
    Expr deviation = map(MapKind::Sqrt, square) * map(MapKind::Rsqrt, biasCorrection(beta2));
    return rate / biasCorrection(beta1) * mean / (deviation + setting("eps"));
  }

  // 1 - beta^count, without the cancellation that this form has in f32.
  Expr biasCorrection(double beta) {
    return beta == 0 ? count.scalar(1) : -map(MapKind::Expm1, count * std::log(beta));
  }

  // state = decay * state + term
  Expr decayAndAdd(GlobalOp parameter, StringRef name, double decay, Expr term) {
    GlobalOp state = globals.get(parameter.getLoc(), Role::Optimizer,
                                 (parameter.getLabel() + "." + name).str(), term.type());
    Expr old = read(builder, state), updated = decay * old + term;
    write(state, select(changes, updated, old));
    return updated;
  }

  double setting(StringRef name) const {
    auto number = settings.getAs<FloatAttr>(name);
    return number ? number.getValueAsDouble() : 0;
  }

  bool flag(StringRef name) const {
    auto value = settings.getAs<BoolAttr>(name);
    return value && value.getValue();
  }

  DictionaryAttr settings;
  StringRef kind;
  Globals &globals;
  ImplicitLocOpBuilder &builder;
  Expr count, commit;
  DenseMap<StringRef, Value> reads;
  /// Which elements of the parameter at hand are written.
  Expr changes;
};

// What makes the norm of all gradients together at most `limit`.
Expr clippingFactor(const Update &update, double limit) {
  Expr squares = update.rate.scalar(0);
  for (Expr gradient : llvm::make_second_range(update.gradients))
    squares = squares + reduceAll(ReduceKind::Sum, gradient * gradient);
  return map(MapKind::Min, {limit / (map(MapKind::Sqrt, squares) + 1e-6), squares.scalar(1)});
}

} // namespace

Outcome emitUpdate(Update update, Globals &globals) {
  ImplicitLocOpBuilder &builder = update.rate.builder();
  SmallVector<Value> judged;
  for (Expr gradient : llvm::make_second_range(update.gradients))
    judged.push_back(gradient.value());
  for (Expr statistic : llvm::make_second_range(update.statistics))
    judged.push_back(statistic.value());
  Expr finite(builder, AllFiniteOp::create(builder, update.isDue.type(), judged));
  Expr commit = update.isDue & finite, skip = update.isDue & ~finite;
  Expr step = read(builder, globals.control("step"));

  FloatAttr limit = update.objective.getClipNormAttr();
  Expr clipping = limit ? clippingFactor(update, limit.getValueAsDouble()) : Expr();
  Optimizer optimizer(update.objective, globals, step, commit);
  for (auto [parameter, gradient] : update.gradients) {
    FloatAttr scale = parameter.getRateScaleAttr();
    optimizer.apply(parameter, gradient, clipping,
                    scale ? update.rate * scale.getValueAsDouble() : update.rate);
  }
  for (auto [statistic, value] : update.statistics)
    write(statistic, select(commit, value, read(builder, statistic)));

  auto countIf = [&](Expr condition, GlobalOp control) {
    return read(builder, control) + convert(condition, builder.getI32Type());
  };
  GlobalOp skipped = globals.control("skipped"), inARow = globals.control("skipped_in_a_row");
  write(globals.control("step"),
        countIf(update.isDue & (step != INT32_MAX), globals.control("step")));
  write(skipped, countIf(skip, skipped));
  write(inARow, select(commit, step.scalar(0), countIf(skip, inARow)));
  return {.committed = commit, .skipped = skip};
}

} // namespace nnc
