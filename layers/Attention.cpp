// Two batched matmuls around a softmax. Fusion computes the scores wherever they are needed, as
// flash attention does, so they are never stored.
#include "layers/Attention.h"

#include "dialects/nn/Blocks.h"
#include "layers/Generators.h"
#include "layers/Reductions.h"
#include "layers/Views.h"

namespace nnc::layers {
namespace {

Expr swapLengthAndHeads(Expr x) { return transpose(x, x.rank() - 3, x.rank() - 2); }

/// [..., length, width] as [..., heads, length, width / parts], where each part serves a run of
/// heads.
Expr splitHeads(Expr x, int64_t parts, int64_t heads) {
  Shape shape(x.shape().drop_back());
  shape.append({parts, x.shape().back() / parts});
  Expr split = swapLengthAndHeads(reshape(x, shape));
  if (parts == heads)
    return split;
  int64_t axis = x.rank() - 2;
  Shape runs(split.shape()), merged(split.shape());
  runs.insert(runs.begin() + axis + 1, heads / parts);
  merged[axis] = heads;
  return reshape(broadcast(split, runs, nn::otherAxes(std::ssize(runs), axis + 1)), merged);
}

int64_t keyHeadsOf(Expr q, Expr k, int64_t heads) {
  return k.shape().back() / (q.shape().back() / heads);
}

Shape shapeOfScores(Expr q, Expr k, int64_t heads) {
  Shape shape(q.shape().drop_back(2));
  shape.append({heads, q.shape()[q.rank() - 2], k.shape()[k.rank() - 2]});
  return shape;
}

/// The different ways in which a mask fits the scores, each as a shape of their rank.
SmallVector<Shape> readingsOf(Expr mask, const Shape &scores) {
  SmallVector<Shape> readings;
  int64_t leading = std::ssize(scores) - 3, missing = std::ssize(scores) - mask.rank();
  auto tryOnesAt = [&](int64_t axis) {
    Shape shape(mask.shape());
    shape.insert(shape.begin() + axis, missing, 1);
    if (nn::broadcastShapes(shape, scores) == scores && !llvm::is_contained(readings, shape))
      readings.push_back(shape);
  };
  if (missing >= 0)
    tryOnesAt(0);
  if (missing == 1 || missing == 2)
    tryOnesAt(leading);
  return readings;
}

Check checkMask(Expr mask, const Shape &scores) {
  SmallVector<Shape> readings = readingsOf(mask, scores);
  if (readings.empty())
    return Problem("mask",
                   "a mask of shape {} does not fit scores of shape {}; it is [..., keys], [..., "
                   "queries, keys] or [..., heads, queries, keys]",
                   describe(mask.shape()), describe(scores));
  if (readings.size() > 1)
    return Problem("mask", "a mask of shape {} could mean {} or {}; reshape it to one of those",
                   describe(mask.shape()), describe(readings[0]), describe(readings[1]));
  return {};
}

Expr hide(Expr scores, Expr visible) { return select(visible, scores, scores.scalar(-INFINITY)); }

/// How the scores lie. With static lengths they are [..., queries, keys]. Otherwise they are
/// [..., query blocks, key blocks, queries, keys], so that the softmax too works on static tiles.
class ScoreLayout {
public:
  enum Side : uint8_t { Queries, Keys };

  ScoreLayout(Expr q, Expr k, bool mayBlock)
      : first(q.rank() - 2), lengths{q.shape()[first], k.shape()[first]}, shape(q.shape()),
        isBlocked(mayBlock && nn::hasRunTimeSize(lengths)) {
    shape.back() = lengths[Keys];
    if (!isBlocked)
      return;
    shape.resize(first + 4);
    for (Side side : {Queries, Keys}) {
      int64_t block = shape[within(side)] =
          nn::isDynamic(lengths[side]) ? nn::matmulBlockOf(lengths[side]) : lengths[side];
      shape[first + side] = ((nn::Size(lengths[side]) + (block - 1)) / block).dim();
    }
  }

  /// The leading axes that matmuls keep apart.
  int64_t groups() const { return within(Queries); }
  Shape keyAxes() const {
    return isBlocked ? Shape{first + Keys, within(Keys)} : Shape{within(Keys)};
  }

  /// [..., length, width] as an operand of those matmuls.
  Expr operand(Expr x, Side side) const {
    if (!isBlocked)
      return x;
    Shape all(ArrayRef(shape).take_front(groups()));
    all.append({shape[within(side)], x.shape().back()});
    return broadcast(inBlocks(x, first, shape[within(side)]), all,
                     nn::otherAxes(std::ssize(all), first + (side == Queries ? Keys : Queries)));
  }

  /// For what broadcasts to [..., queries, keys].
  Expr arranged(Expr x) const {
    if (!isBlocked)
      return x;
    for (Side side : {Keys, Queries})
      x = inBlocks(x, first + side, x.shape()[first + side] == 1 ? 1 : shape[within(side)]);
    return transpose(x, first + 1, first + 2);
  }

  Expr position(ImplicitLocOpBuilder &builder, Side side) const {
    Expr inBlock = positions(builder, shape, within(side));
    return isBlocked
               ? positions(builder, shape, first + side) * double(shape[within(side)]) + inBlock
               : inBlock;
  }

  Expr hidePadding(Expr scores) const {
    ImplicitLocOpBuilder &builder = scores.builder();
    return isBlocked && nn::isDynamic(lengths[Keys])
               ? hide(scores, position(builder, Keys) < nn::sizeOf(builder, lengths[Keys]))
               : scores;
  }

  Expr sumKeyBlocks(Expr x) const {
    return isBlocked ? reduce(ReduceKind::Sum, x, first + Keys) : x;
  }
  Expr joinQueryBlocks(Expr x) const {
    return isBlocked ? outOfBlocks(x, first, lengths[Queries]) : x;
  }

private:
  int64_t within(Side side) const { return first + (isBlocked ? 2 : 0) + side; }

  int64_t first;
  std::array<int64_t, 2> lengths;
  Shape shape;
  bool isBlocked;
};

Expr scoresOf(Expr q, Expr k, const ScoreRules &rules, const ScoreLayout &layout) {
  Expr queries = layout.operand(q, ScoreLayout::Queries),
       keys = layout.operand(k, ScoreLayout::Keys);
  int64_t last = queries.rank() - 1;
  Expr scores = contract(queries, last, keys, last, layout.groups()) * rules.scale;
  for (const auto &step : rules.steps)
    scores = step(scores, [&](Expr x) { return layout.arranged(x); });
  if (rules.causal) {
    Expr key = layout.position(q.builder(), ScoreLayout::Keys);
    scores = hide(scores, key <= layout.position(q.builder(), ScoreLayout::Queries));
  }
  return layout.hidePadding(scores);
}

/// A softmax whose division is still to come.
struct Exponentials {
  Exponentials(Expr scores, ArrayRef<int64_t> keyAxes, bool mayHideAll) {
    // A query may see no key. Its weights and their total must then not be NaN.
    auto unless = [&](Expr x, double ifBlind, double instead) {
      if (!mayHideAll)
        return x;
      Expr isBlind = x == ifBlind;
      return select(isBlind, x.scalar(instead), x);
    };
    Expr peak = unless(reduce(ReduceKind::Max, detach(scores), keyAxes), -INFINITY, 0);
    weights = map(MapKind::Exp, scores - broadcastBack(peak, scores, keyAxes));
    normalizer = 1 / unless(reduce(ReduceKind::Sum, weights, keyAxes), 0, 1);
  }

  Expr weights, normalizer;
};

Expr applyMask(Expr scores, Expr mask) {
  if (isFloat(mask))
    return scores + mask;
  return hide(scores, isBoolean(mask) ? mask : widen(mask) != 0);
}

} // namespace

Check checkAttention(Expr q, Expr k, Expr v, AttentionOptions options) {
  int64_t heads = options.heads, width = q.shape().back();
  if (width % heads != 0)
    return Problem("heads", "cannot split a width of {} into {} heads; 'heads' must divide it",
                   width, heads);
  if (q.shape().drop_back(2) != k.shape().drop_back(2))
    return Problem("", "'q' has shape {} and 'k' has shape {}; only their last two axes may differ",
                   describe(q.shape()), describe(k.shape()));
  if (k.shape().drop_back() != v.shape().drop_back())
    return Problem("", "'k' has shape {} and 'v' has shape {}; only their widths may differ",
                   describe(k.shape()), describe(v.shape()));
  if (k.shape().back() % (width / heads) != 0 || width % k.shape().back() != 0)
    return Problem("k",
                   "'q' has {} heads of width {}, so 'k' needs as many or a divisor of that, but "
                   "has a width of {}",
                   heads, width / heads, k.shape().back());
  if (int64_t keyHeads = keyHeadsOf(q, k, heads); v.shape().back() % keyHeads != 0)
    return Problem("v", "cannot split a width of {} into the {} heads that 'k' has",
                   v.shape().back(), keyHeads);
  return options.mask ? checkMask(options.mask, shapeOfScores(q, k, heads)) : Check();
}

Expr attention(Expr q, Expr k, Expr v, AttentionOptions options) {
  int64_t heads = options.heads, keyHeads = keyHeadsOf(q, k, heads);
  ScoreRules rules{.scale = 1 / std::sqrt(double(q.shape().back()) / double(heads)),
                   .causal = options.causal,
                   .mayHideAll = bool(options.mask)};
  if (Expr mask = options.mask)
    rules.steps.emplace_back([&, mask](Expr scores, ScoreRules::Arrange arrange) {
      Shape reading = readingsOf(mask, shapeOfScores(q, k, heads)).front();
      return applyMask(scores, arrange(reshape(mask, reading)));
    });
  Expr queries = splitHeads(q, heads, heads), keys = splitHeads(k, keyHeads, heads);
  Expr mixed = attend(queries, keys, splitHeads(v, keyHeads, heads), rules);
  Shape shape(q.shape());
  shape.back() = heads * mixed.shape().back();
  return reshape(swapLengthAndHeads(mixed), shape);
}

// The softmax's division comes after the second matmul. Its gradient is then a sum over a head's
// width, and not over all keys.
Expr attend(Expr q, Expr k, Expr v, const ScoreRules &rules) {
  ScoreLayout layout(q, k, /*mayBlock=*/true);
  Expr values = layout.operand(v, ScoreLayout::Keys);
  auto [weights, normalizer] =
      Exponentials(scoresOf(q, k, rules, layout), layout.keyAxes(), rules.mayHideAll);
  int64_t last = values.rank() - 1;
  Expr mixed = layout.sumKeyBlocks(contract(weights, last, values, last - 1, layout.groups()));
  return layout.joinQueryBlocks(mixed * broadcastBack(normalizer, mixed, mixed.rank() - 1));
}

Expr attentionScores(Expr q, Expr k, const ScoreRules &rules) {
  return scoresOf(q, k, rules, ScoreLayout(q, k, /*mayBlock=*/false));
}

Expr attentionWeights(Expr q, Expr k, const ScoreRules &rules) {
  int64_t keys = q.rank() - 1;
  auto [weights, normalizer] = Exponentials(attentionScores(q, k, rules), keys, rules.mayHideAll);
  return weights * broadcastBack(normalizer, weights, keys);
}

} // namespace nnc::layers
