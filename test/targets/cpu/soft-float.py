# Roundings and conversions are exact with the processor's instructions, and without them.
# RUN: env PYTHONPATH=%S/../../loops/Inputs %python %s

import numpy as np
from objects import Kernel
from tiles import VARIANTS

np.seterr(all="ignore")


def mapped(variant, kind, data, source, target, result, operands=1):
    given, made = (f"!tile.tile<1, {data.size}, {element}>" for element in (source, target))
    body = f"""
      %zero = arith.constant 0 : i32
      %x = tile.load %b0[%zero : i32] stride 1 -> {given}
      %y = tile.map {kind} {", ".join(["%x"] * operands)} : ({", ".join([given] * operands)}) -> {made}
      tile.store %y : {made}, %b1[%zero : i32] stride 1"""
    return Kernel(variant, body, 2)(data, np.zeros(data.size, result))[1]


def assert_same(got, expected):
    np.testing.assert_array_equal(got, expected)
    numbers = ~np.isnan(expected)
    np.testing.assert_array_equal(np.signbit(got[numbers]), np.signbit(expected[numbers]))


def from_bf16(bits):
    return (bits.astype(np.uint32) << 16).view(np.float32)


def near(values):
    """The values, those halfway between them, and the neighbours of those."""
    halfway = ((values[:-1].astype(np.float64) + values[1:]) / 2).astype(np.float32)
    return np.concatenate([values, halfway, np.nextafter(halfway, np.inf), np.nextafter(halfway, -np.inf)])


every = np.arange(1 << 16, dtype=np.uint16)
halves = every.view(np.float16).astype(np.float32)
floats = np.concatenate([near(halves), np.float32([65519, 65520, 1e9, 2**23 - 0.5, 2**23 + 1, -1e30])])

for variant in VARIANTS:
    assert_same(mapped(variant, "cast", every, "f16", "f32", np.float32), halves)
    assert_same(mapped(variant, "cast", every, "bf16", "f32", np.float32), from_bf16(every))
    assert_same(mapped(variant, "cast", floats, "f32", "f16", np.float16), floats.astype(np.float16))

    finite = floats[np.isfinite(floats)]
    fraction, exponent = np.frexp(finite)
    expected = np.ldexp(np.rint(fraction * 256) / 256, exponent)
    assert_same(from_bf16(mapped(variant, "cast", finite, "f32", "bf16", np.uint16)), expected)

    for kind, function in {"floor": np.floor, "ceil": np.ceil, "round": np.rint}.items():
        assert_same(mapped(variant, kind, floats, "f32", "f32", np.float32), function(floats))

    angles = np.linspace(-1000, 1000, 1001, dtype=np.float32)
    np.testing.assert_allclose(mapped(variant, "sin", angles, "f32", "f32", np.float32), np.sin(angles), atol=1e-6)

    squares = mapped(variant, "mul", np.float32([2**-63, 2**-65]), "f32", "f32", np.float32, operands=2)
    assert_same(squares, np.float32([2**-126, 0]))

# The kernels flush subnormal results, but leave the host's arithmetic as it was.
assert np.float32(2**-126) / np.float32(2) > 0
