// LLVM's code generator takes time quadratic in the loops that follow each other in a function, and
// a kernel has several for each layer.
#pragma once

namespace llvm {
class Function;
}

namespace nnc::cpu {

/// Where many loops stand in a row, moves each into a function of its own.
void outlineLoops(llvm::Function &function);

} // namespace nnc::cpu
