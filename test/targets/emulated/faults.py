# What would go wrong on a GPU, if only now and then, always goes wrong here.
# RUN: env PYTHONPATH=%S/../../loops/Inputs %python %s

import subprocess
import sys

import numpy as np
from objects import Kernel

START = """
  %shared = thread.shared 64 of f32
  %halves = thread.shared 512 of f16
  %id = thread.id
  %warp = thread.subgroup
  %zero = arith.constant 0 : i32
  %never = arith.constant false
  %first_lane = arith.cmpi eq, %id, %zero : i32
  %first_warp = arith.cmpi eq, %warp, %zero : i32
"""


def run(body):
    return Kernel("cuda-emulated:sm_90", START + body, 1, 64)(np.zeros(64, np.float32))[0]


if len(sys.argv) > 1:
    run(sys.argv[1])
    sys.exit()

EXCHANGE = """
  %number = arith.sitofp %id : i32 to f32
  thread.store %number, %shared[%id + 0] : !thread.shared, f32
  {}
  %flip = arith.constant 32 : i32
  %partner = arith.xori %id, %flip : i32
  %theirs = thread.load %shared[%partner + 0] : !thread.shared, f32
  %unread = thread.load %shared[%id + 64] if %never : !thread.shared, f32
  thread.store %theirs, %b0[%id + 0] : !thread.buffer, f32"""
np.testing.assert_array_equal(run(EXCHANGE.format("thread.barrier")), np.arange(64) ^ 32)
assert np.isnan(run(EXCHANGE.format(""))).sum() == 32

PAIRS = ", ".join(["vector<2xf16>"] * 4)
for body, message in [
    ("%x = thread.load %shared[%id + 1] : !thread.shared, f32", "outside its shared array"),
    ("%x = thread.load %b0[%id + 2] : !thread.buffer, vector<4xf32>", "not aligned"),
    (f"%f:4 = thread.load_fragments %halves[%zero + 4] : {PAIRS}", "not aligned"),
    (f"%f:4 = thread.load_fragments %halves[%zero + 512] : {PAIRS}", "outside its shared array"),
    ("scf.if %first_lane { %x = thread.shuffle %id xor 1 : i32 }", "lanes of a warp wait at different ops"),
    ("scf.if %first_warp { thread.barrier }", "wait at different barriers"),
]:
    child = subprocess.run([sys.executable, __file__, body], capture_output=True, text=True, check=False)
    assert child.returncode < 0 and message in child.stderr, (body, child.stderr)
