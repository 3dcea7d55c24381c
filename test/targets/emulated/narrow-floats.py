# Narrow floats are packed, chosen, carried by loops and moved without a call to a library, which
# LLVM's quick code generation is prone to make.
# RUN: env PYTHONPATH=%S/../../loops/Inputs %python %s

import numpy as np
from objects import Kernel

for element in ("f16", "bf16"):
    pair = f"vector<2x{element}>"
    body = f"""
      %id = thread.id
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %two = arith.constant 2 : i32
      %some = arith.constant 20 : i32
      %shared = thread.shared 64 of {element}
      %low = arith.cmpi slt, %id, %some : i32
      %at = arith.muli %id, %two : i32
      %x = arith.sitofp %id : i32 to f32
      %narrow = arith.truncf %x : f32 to {element}
      %three = arith.constant 3.0 : {element}
      %chosen = arith.select %low, %narrow, %three : {element}
      %start = vector.from_elements %narrow, %chosen : {pair}
      %doubled = scf.for %i = %zero to %two step %one iter_args(%held = %start) -> {pair} : i32 {{
        thread.barrier
        %wide = arith.extf %held : {pair} to vector<2xf32>
        %sum = arith.addf %wide, %wide : vector<2xf32>
        %next = arith.truncf %sum : vector<2xf32> to {pair}
        scf.yield %next : {pair}
      }}
      thread.store %doubled, %shared[%at + 0] : !thread.shared, {pair}
      thread.barrier
      %first = thread.load %shared[%at + 0] if %low : !thread.shared, {element}
      %both = thread.load %shared[%at + 0] if %low : !thread.shared, {pair}
      %either = arith.select %low, %both, %doubled : {pair}
      %second = vector.extract %either[1] : {element} from {pair}
      %four = vector.from_elements %first, %second, %chosen, %three : vector<4x{element}>
      %out = arith.extf %four : vector<4x{element}> to vector<4xf32>
      %row = arith.muli %at, %two : i32
      thread.store %out, %b0[%row + 0] : !thread.buffer, vector<4xf32>"""
    (got,) = Kernel("cuda-emulated:sm_90", body, 1, 32)(np.zeros((32, 4), np.float32))
    expected = [[4 * i, 4 * i, i, 3] if i < 20 else [0, 12, 3, 3] for i in range(32)]
    np.testing.assert_array_equal(got, expected)
