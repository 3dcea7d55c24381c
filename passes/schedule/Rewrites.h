// The passes from tile code to thread code as plain functions, so that `measure` can run them on a
// trial kernel. Passes.td describes them.
#pragma once

#include "dialects/Device.h"
#include "dialects/tile/Ops.h"

namespace nnc {

void rollLoops(thread::KernelOp kernel);
void splitProducts(thread::KernelOp kernel, const Device &device);
void promoteToShared(thread::KernelOp kernel, const Device &device);
void pipelineLoops(thread::KernelOp kernel, const Device &device);
void assignLayouts(thread::KernelOp kernel, const Device &device);
void loadAhead(thread::KernelOp kernel, const Device &device);
void shortenSteps(thread::KernelOp kernel, const Device &device);
void allocateShared(thread::KernelOp kernel, const Device &device);
void insertBarriers(thread::KernelOp kernel, const Device &device);
void distribute(thread::KernelOp kernel, const Device &device);

void eraseDeadOps(Block &block);

} // namespace nnc
