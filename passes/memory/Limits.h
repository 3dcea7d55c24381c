// How large a batch the 32-bit numbers in kernels can count.
//
// An offset is only added to and multiplied, so it is right wherever its buffer is small enough.
// The numbers of rows and columns are also divided and compared, and can be far larger than any
// buffer, since they run over views. They stay within 2^30, which leaves room for a loop's last
// step.
#pragma once

#include "passes/memory/Memory.h"

namespace nnc::fusion {

/// The most samples whose rows these groups can number. Fails, with an error, if that is none.
FailureOr<int64_t> countableBatch(ArrayRef<Group *> groups);

/// The most samples whose elements can be reached in all buffers that `program` binds.
int64_t addressableBatch(thread::ProgramOp program, const SymbolTable &symbols);

} // namespace nnc::fusion
