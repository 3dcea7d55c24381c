#include "passes/schedule/distribute/Constancy.h"

#include "mlir/IR/Matchers.h"

#include <numeric>

namespace nnc::distribution {

/// No thread holds more columns side by side.
constexpr int64_t kLongestRun = 16;

int64_t Constancy::of(Value tile) {
  if (tile::extentOf(tile.getType()).cols == tile::kUniform)
    return kLongestRun;
  if (int64_t run = known.lookup(tile))
    return run;
  int64_t run = compute(tile);
  return known[tile] = run;
}

int64_t Constancy::compute(Value tile) {
  if (auto gather = tile.getDefiningOp<tile::GatherOp>())
    return of(gather.getColumns());
  auto map = tile.getDefiningOp<tile::MapOp>();
  if (!map)
    return 1;
  if (APInt divisor; map.getKind() == nn::MapKind::UnsignedDiv &&
                     map.getOperand(0).getDefiningOp<tile::IotaOp>() &&
                     tile::extentOf(map.getOperand(0).getType()).cols != tile::kUniform &&
                     matchPattern(map.getOperand(1), m_ConstantInt(&divisor)))
    return std::gcd(kLongestRun, divisor.getSExtValue());
  int64_t run = kLongestRun;
  for (Value input : map.getInputs())
    run = std::min(run, of(input));
  return run;
}

} // namespace nnc::distribution
