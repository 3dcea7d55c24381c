// The schedule's passes as plain functions, which fusion also runs to see whether a region fits.
// Passes.td describes them.
#pragma once

#include "dialects/Device.h"
#include "dialects/tile/Ops.h"

namespace nnc {

void placeTiles(thread::KernelOp kernel, const Device &device);
void pipelineLoops(thread::KernelOp kernel, const Device &device);
void assignLayouts(thread::KernelOp kernel, const Device &device);
void allocateShared(thread::KernelOp kernel, const Device &device);
void insertBarriers(thread::KernelOp kernel, const Device &device);
void hoistLoads(thread::KernelOp kernel, const Device &device);
void distribute(thread::KernelOp kernel, const Device &device);

void eraseDeadOps(Block &block);

} // namespace nnc
