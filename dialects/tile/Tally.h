// The atomic addition in shared memory. Tally.td describes it.
#pragma once

#include "dialects/tile/Ops.h"

#define GET_OP_CLASSES
#include "dialects/tile/Tally.h.inc"
