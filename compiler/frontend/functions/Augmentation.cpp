#include "layers/Augmentation.h"
#include "compiler/frontend/functions/Functions.h"
#include "layers/Random.h"
#include "layers/Views.h"

namespace nnc::frontend {
namespace {

using layers::Range;

/// The tensors that a call changes alike.
class Subjects {
public:
  Subjects(Call &call, bool needsSides) : call(call), given(call.term("x")) {
    for (const Term &term : given.ifList() ? *given.ifList() : Term::List{given}) {
      Expr x = call.trace().tensor(term);
      if (x.rank() < (needsSides ? 3 : 2) || !isBatchAxis(x.shape().front()) ||
          (!tensors.empty() && x.shape().front() != first().shape().front()))
        throw ModelError(term.place, "'{}' needs the shape [batch, ..., {}], but this has {}",
                         call.name(), needsSides ? "height, width" : "size", describe(x.shape()));
      for (int64_t axis = -2; needsSides && axis < 0; ++axis)
        call.staticSize(x, axis);
      tensors.push_back(tensors.empty() && needsSides ? toFloat(x) : widen(x));
    }
    if (tensors.empty())
      throw ModelError(given.place, "this list is empty");
  }

  Expr first() const { return tensors.front(); }
  int64_t side(int64_t axis) const { return first().shape().end()[axis]; }
  bool isTraining() const { return call.trace().mode == Mode::Training; }

  /// Whether a crop of this size changes nothing, as in inference at the picture's own.
  bool middleIsWhole(int64_t height, int64_t width) const {
    return !isTraining() && height == side(-2) && width == side(-1);
  }

  /// In inference it is the middle of its range. The key is taken anyway, so that later calls have
  /// the same in both modes.
  Expr draw() const {
    Expr key = call.trace().nextKey();
    ArrayRef<int64_t> batch = first().shape().take_front(1);
    return isTraining() ? layers::drawUniform(key, batch) : expand(toFloat(key).scalar(0.5), batch);
  }

  /// How many times as large as the first `x` is along both sides.
  int64_t factorOf(Expr x) const {
    int64_t factor = x.shape().back() / side(-1);
    if (x.shape().back() != factor * side(-1) || x.shape().end()[-2] != factor * side(-2))
      throw ModelError(given.place,
                       "a target's sides must be those of its picture, or one multiple of them, "
                       "but these have the shapes {} and {}",
                       describe(first().shape()), describe(x.shape()));
    return factor;
  }

  Term map(function_ref<Expr(Expr)> change) const {
    Term::List results;
    for (Expr x : tensors)
      results.emplace_back(change(x));
    return given.ifList() ? Term(results) : results.front();
  }

private:
  Call &call;
  Term given;
  SmallVector<Expr> tensors;
};

/// One value for both, or a list of two.
Term::List readPair(Call &call, StringRef name) {
  const Term &term = call.term(name);
  Term::List pair = term.ifList() ? *term.ifList() : Term::List{term, term};
  if (pair.size() != 2)
    throw ModelError(term.place, "'{}' must be a number or a list of two", name);
  return pair;
}

std::pair<int64_t, int64_t> readSize(Call &call) {
  constexpr int64_t kLongestSide = 1 << 15;
  Term::List size = readPair(call, "size");
  return {size[0].integer("'size'", 1, kLongestSide), size[1].integer("'size'", 1, kLongestSide)};
}

Range readRange(Call &call, StringRef name, Range fallback, double most) {
  constexpr double kLeast = 1e-6;
  if (!call.has(name))
    return fallback;
  Term::List ends = readPair(call, name);
  double least = ends[0].number(formatText("'{}'", name), kLeast, most);
  return {least, ends[1].number(formatText("the end of '{}'", name), least, most)};
}

Term buildRandomCrop(Call &call) {
  Subjects subjects(call, /*needsSides=*/true);
  auto [height, width] = readSize(call);
  int64_t padding = call.term("padding").integer("'padding'", 0, kMaxElements);
  auto drawStart = [&](int64_t axis, int64_t size) {
    int64_t spare = subjects.side(axis) + 2 * padding - size;
    if (spare < 0)
      throw ModelError(call.term("size").place, "a crop of {} does not fit a padded side of {}",
                       size, size + spare);
    Expr start = toInteger(subjects.draw() * (subjects.isTraining() ? spare + 1 : spare));
    return nn::map(MapKind::Min, {start, start.scalar(spare)}) - padding;
  };
  Expr top = drawStart(-2, height), left = drawStart(-1, width);
  bool isWhole = subjects.middleIsWhole(height, width);
  return subjects.map([&](Expr x) {
    int64_t factor = subjects.factorOf(x);
    Expr ownTop = top * factor, ownLeft = left * factor;
    return isWhole ? x : layers::crop(x, ownTop, ownLeft, height * factor, width * factor);
  });
}

Term buildRandomResizedCrop(Call &call) {
  Subjects subjects(call, /*needsSides=*/true);
  auto [height, width] = readSize(call);
  Range scale = readRange(call, "scale", {0.08, 1}, 1);
  Range ratio = readRange(call, "ratio", {3.0 / 4, 4.0 / 3}, 1e6);
  double aspect = double(subjects.side(-1)) / subjects.side(-2);
  if (!subjects.isTraining()) {
    scale = {1, 1};
    ratio = {double(width) / height, double(width) / height};
  }
  layers::Box box = layers::drawBox(
      {subjects.draw(), subjects.draw(), subjects.draw(), subjects.draw()}, aspect, scale, ratio);
  bool isWhole = subjects.middleIsWhole(height, width);
  return subjects.map([&](Expr x) {
    int64_t factor = subjects.factorOf(x);
    return isWhole ? x : layers::resizedCrop(x, box, height * factor, width * factor);
  });
}

Term buildRandomFlip(Call &call) {
  Subjects subjects(call, /*needsSides=*/false);
  // From the end, since a target may have no channels.
  int64_t rank = subjects.first().rank(), axis = call.term("axis").axis(rank) - rank;
  Expr isFlipped = subjects.draw() < call.number("p", 0, 1);
  return subjects.map([&](Expr x) {
    call.sampleSize(x, axis);
    return subjects.isTraining()
               ? layers::chooseBySample(isFlipped, layers::flip(x, x.rank() + axis), x)
               : x;
  });
}

Term buildRandomRotation(Call &call) {
  Subjects subjects(call, /*needsSides=*/true);
  double most = call.number("degrees", 0, 180);
  Expr degrees = Range{-most, most}.at(subjects.draw());
  return subjects.map([&](Expr x) {
    subjects.factorOf(x);
    return subjects.isTraining() ? layers::rotate(x, degrees) : x;
  });
}

Term buildColorJitter(Call &call) {
  Subjects subjects(call, /*needsSides=*/false);
  auto drawFactor = [&](StringRef name) {
    double reach = call.number(name, 0);
    Expr factor = Range{std::max(1 - reach, 0.0), 1 + reach}.at(subjects.draw());
    return reach == 0 ? Expr() : factor;
  };
  Expr brightness = drawFactor("brightness"), contrast = drawFactor("contrast"),
       saturation = drawFactor("saturation");
  double hue = call.number("hue", 0, 0.5);
  Expr turns = Range{-hue, hue}.at(subjects.draw());
  return subjects.map([&](Expr x) {
    if (!isFloat(x) || x.rank() != 4 || (x.shape()[1] != 1 && x.shape()[1] != 3))
      throw ModelError(
          call.term("x").place,
          "'color_jitter' needs floats from 0 to 1 of the shape [batch, 1 or 3, height, "
          "width], but has {} of the shape {}",
          isFloat(x) ? "floats" : "integers", describe(x.shape()));
    if (!subjects.isTraining())
      return x;
    x = brightness ? layers::adjustBrightness(x, brightness) : x;
    x = contrast ? layers::adjustContrast(call.trace(), x, contrast) : x;
    x = saturation ? layers::adjustSaturation(x, saturation) : x;
    return hue == 0 ? x : layers::shiftHue(x, turns);
  });
}

constexpr StringLiteral kNotes = R"(
Each draws anew for every sample and step, and only in training mode. Otherwise the crops take the
middle, and the others give `x` back. A picture is `[batch, ..., height, width]` with fixed sides.

`x` may be a list of a picture and its targets, which all get the same change:
`image, mask = random_crop([image, mask], 32)`. A target may be a whole number of times as large as the
picture. One of integers holds labels, which are never blended, and are -1 beyond the edge, where
pictures are 0.

`size` is a number, or `[height, width]`. In `random_resized_crop`, `scale` is the range of the box's
share of the area, by default `[0.08, 1]`, and `ratio` that of its width over its height, by default
`[3 / 4, 4 / 3]`. A box that does not fit shrinks. Samples are bilinear, with no antialiasing.

`color_jitter` takes grey or RGB from 0 to 1. It applies torchvision's four adjustments, in the order of its arguments.
)";

} // namespace

FunctionGroup augmentationFunctions() {
  return {"augmentation",
          {
              {"random_crop(x, size, padding=0)", "A part of that size, after padding each side",
               buildRandomCrop},
              {"random_resized_crop(x, size, scale=None, ratio=None)",
               "A box of a random area and shape, resized", buildRandomResizedCrop},
              {"random_flip(x, axis=-1, p=0.5)", "Reverses along an axis with probability `p`",
               buildRandomFlip},
              {"random_rotation(x, degrees)",
               "Turns about the centre by up to `degrees` either way", buildRandomRotation},
              {"color_jitter(x, brightness=0, contrast=0, saturation=0, hue=0)",
               "Scales each of the first three by 1 plus or minus at most that much, and turns the "
               "hue by up to `hue` turns",
               buildColorJitter},
          },
          kNotes};
}

} // namespace nnc::frontend
