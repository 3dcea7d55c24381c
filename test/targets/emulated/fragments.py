# The warp ops against the formulas of the PTX manual, on two warps.
# RUN: env PYTHONPATH=%S/../../loops/Inputs %python %s

import numpy as np
from objects import Kernel

VARIANT = "cuda-emulated:sm_90"
WARPS = 2
random = np.random.default_rng(0)
lane = np.arange(32)[:, None]
group, place = lane >> 2, lane % 4


def run(body, *buffers):
    return Kernel(VARIANT, f"%id = thread.id\n{body}", len(buffers), 32 * WARPS)(*buffers)[-1]


def moves(name, buffer, count, kind, width, store=False):
    """Loads or stores each thread's `count` registers of `width` elements."""
    lines = [
        f"%{name}_size = arith.constant {count * width} : i32",
        f"%{name}_at = arith.muli %id, %{name}_size : i32",
    ]
    for i in range(count):
        where = f"%b{buffer}[%{name}_at + {i * width}] : !thread.buffer, {kind}"
        lines.append(f"thread.store %{name}{i}, {where}" if store else f"%{name}{i} = thread.load {where}")
    return "\n".join(lines)


def multiply(kind, a, b, c, encode):
    i = np.arange(8)
    if kind == "f32":
        width = 1
        a_at = (group + 8 * (i[:4] % 2), place + 4 * (i[:4] >= 2))
        b_at = (place + 4 * i[:2], group)
    else:
        width = 2
        a_at = (group + 8 * np.isin(i, [2, 3, 6, 7]), place * 2 + (i & 1) + 8 * (i >= 4))
        b_at = (place * 2 + (i[:4] & 1) + 8 * (i[:4] >= 2), group)
    c_at = (slice(None), group + 8 * (i[:4] >= 2), place * 2 + (i[:4] & 1))
    body = f"""
      {moves("a", 0, 4, kind, width)}
      {moves("q", 1, 2, kind, width)}
      {moves("c", 2, 4, "f32", 1)}
      %d0, %d1, %d2, %d3 = thread.mma (%a0, %a1, %a2, %a3) (%q0, %q1) (%c0, %c1, %c2, %c3)
          : ({kind}, {kind}, {kind}, {kind}) ({kind}, {kind}) -> f32, f32, f32, f32
      {moves("d", 2, 4, "f32", 1, store=True)}"""
    got = run(body, encode(a[(slice(None), *a_at)]), encode(b[(slice(None), *b_at)]), c[c_at])
    np.testing.assert_array_equal(got, (a @ b + c)[c_at])


def numbers(*shape):
    return random.integers(-8, 9, (WARPS, *shape)).astype(np.float32)


def as_bf16(x):
    return (x.view(np.uint32) >> 16).astype(np.uint16)


def with_low_bits(x):
    return x.view(np.uint32) | 0x1FFF


multiply("vector<2xf16>", numbers(16, 16), numbers(16, 8), numbers(16, 8), lambda x: x.astype(np.float16))
multiply("vector<2xbf16>", numbers(16, 16), numbers(16, 8), numbers(16, 8), as_bf16)
multiply("f32", numbers(16, 8), numbers(8, 8), numbers(16, 8), with_low_bits)

for element in ("f16", "bf16"):
    pair, row = f"vector<2x{element}>", f"vector<8x{element}>"
    pairs = ", ".join([pair] * 4)
    blocks = random.integers(0, 1 << 16, (WARPS, 4, 8, 8)).astype(np.uint16)

    def held(blocks):
        return blocks.reshape(WARPS, 4, 32, 2).transpose(0, 2, 1, 3).copy()

    for flag, source in [("", blocks), ("{transposed}", blocks.swapaxes(2, 3))]:
        body = f"""
          %shared = thread.shared 512 of {element}
          {moves("r", 0, 1, row, 8)}
          thread.store %r0, %shared[%r_at + 0] : !thread.shared, {row}
          thread.barrier
          %f0, %f1, %f2, %f3 = thread.load_fragments %shared[%r_at + 0] {flag} : {pairs}
          {moves("f", 1, 4, pair, 2, store=True)}"""
        np.testing.assert_array_equal(run(body, blocks, held(blocks) * 0), held(source))

    body = f"""
      %shared = thread.shared 512 of {element}
      {moves("f", 0, 4, pair, 2)}
      thread.store_fragments (%f0, %f1, %f2, %f3), %shared[%f_at + 0] : {pairs}
      thread.barrier
      %r0 = thread.load %shared[%f_at + 0] : !thread.shared, {row}
      {moves("r", 1, 1, row, 8, store=True)}"""
    np.testing.assert_array_equal(run(body, held(blocks), blocks * 0), blocks)

body = """
  %other = thread.shuffle %id xor 5 : i32
  thread.store %other, %b0[%id + 0] : !thread.buffer, i32"""
np.testing.assert_array_equal(run(body, np.zeros(32 * WARPS, np.int32)), np.arange(32 * WARPS) ^ 5)
