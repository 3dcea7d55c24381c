// Under f16, cotangents are multiplied by a power of two on their way to the matmuls, so that they
// neither vanish nor overflow. It is taken out of the gradients again.
//
// The right scale depends on the largest cotangent that reaches a matmul from the loss. `grad` and
// `backward` wait for that. A training step cannot, since no row may wait for the others, so it
// uses what earlier steps have seen.
#pragma once

#include "dialects/nn/Globals.h"
#include "passes/graph/Differentiate.h"

namespace nnc {

/// An f32 control scalar, which starts at 1.
constexpr StringRef kLossScale = "loss_scale";

nn::Expr readLossScale(ImplicitLocOpBuilder &builder, nn::Globals &globals);

/// The scale of `backward`, whose seeds can be of any size.
nn::Expr scaleForSeeds(nn::Expr largest, ArrayRef<Seed> seeds);

/// The scale of `grad`: what `largest` asks for, unless overflows have taken the loss scale
/// below 1.
nn::Expr scaleForGradients(nn::Expr largest, nn::Globals &globals);

/// Whether `scale` is computed from dense layers with so few weights that one kernel can run them
/// forward and backward without storing activations.
bool followsSmallNetwork(nn::Expr scale);

/// What a step did, as two i1. Neither holds if it was not due.
struct Outcome {
  nn::Expr committed, skipped;
};

/// Writes the next step's scale. Only with `largest`, which may be null, does it rise above 1.
void adjustLossScale(Outcome outcome, nn::Expr largest, nn::Globals &globals);

} // namespace nnc
