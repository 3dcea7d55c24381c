# Oclgrind, as the conformance runner uses it, finds races and stray accesses.
# RUN: rm -rf %t && %python %s %t
import sys

import numpy as np
from Inputs.programs import Program

from run import Failure, execute_in_oclgrind


def complaint(name, barrier, offset):
    body = f"""
    %tile = thread.shared 4 of i32
    %c3 = arith.constant 3 : i32
    %opposite = arith.subi %c3, %id : i32
    %x = thread.load %in[%id + {offset}] : !thread.buffer, i32
    thread.store %x, %tile[%id + 0] : !thread.shared, i32
    {barrier}
    %y = thread.load %tile[%opposite + 0] : !thread.shared, i32
    thread.store %y, %out[%id + 0] : !thread.buffer, i32
    """
    program = Program("opencl:baseline", f"{sys.argv[1]}/{name}")
    program.add("reverse", body, np.int32([1, 2, 3, 4]), np.int32([4, 3, 2, 1]), threads=4)
    try:
        program.run(execute_in_oclgrind)
    except Failure as failure:
        return str(failure)
    return ""


assert complaint("right", "thread.barrier", 0) == ""
assert "data race" in complaint("racing", "", 0)
assert "Invalid read" in complaint("straying", "thread.barrier", 1000)
