"""The gradients of large tables, which are added as integers."""

from __future__ import annotations

import os

import numpy as np

from run import Tensors

from .harness import Bundle, check, expect, normal

TABLE = """
inputs: {token: {shape: [batch], type: i32}, slope: [batch, 3]}
model: ['table = embedding(token, 5000, 3)']
train: {loss: sum(table * slope), optimizer: {sgd: {lr: 1}}, batch: 4096}
"""
# On a large GPU its updates are sorted into bins. Only the first 5000 rows get any.
BINNED_TABLE = TABLE.replace("5000", "400000").replace("4096", "2 ** 22")


def colliding_rows() -> Tensors:
    """Three quarters of the rows meet in one row of the table."""
    token = np.where(np.arange(3001) % 4 == 0, np.arange(3001) * 13 % 5000, 77)
    return normal(slope=(3001, 3)) | {"token": token.astype("i4")}


def keep_their_digits(bundle: Bundle) -> None:
    data = colliding_rows()
    common = data["token"][:, None] == 77
    # Terms of one sign fill a word most. Rare rows must survive beside a row that is far larger.
    for slope in (
        data["slope"] * 1e-30,
        np.abs(data["slope"]) * 1e25,
        data["slope"] * np.where(common, 1, 1e-4),
        data["slope"] * 0,
    ):
        want = np.zeros((5000, 3))
        np.add.at(want, data["token"], slope.astype("f4"))
        got = bundle.run("grad", inputs=data | {"slope": slope.astype("f4")})["table.weight.grad"][:5000]
        expect({"common": got[77], "rare": np.delete(got, 77, 0)}, {"common": want[77], "rare": np.delete(want, 77, 0)})


check(TABLE, "--entries=grad", name="table_gradients_keep_their_digits_at_any_scale")(keep_their_digits)
check(BINNED_TABLE, "--entries=grad", name="table_gradients_keep_their_digits_in_bins")(keep_their_digits)

# A large batch puts the table in slices, and a small one leaves it in device memory.
for place, model in (
    ("slices", TABLE.replace("4096", "65536")),
    ("device_memory", TABLE.replace("4096", "8")),
    ("bins", BINNED_TABLE),
):

    @check(model, "--entries=grad", name=f"table_rows_survive_outliers_in_{place}")
    def _(bundle: Bundle) -> None:
        token = np.arange(3001, dtype="i4")
        for outliers in ([1e4], [1e9], [1e12, -1e13], [1e30]):
            slope = normal(slope=(3001, 3))["slope"] * np.float32(1e-3)
            slope[: len(outliers)] = np.outer(outliers, [1, 0.37, 0.0011])
            got = bundle.run("grad", inputs={"token": token, "slope": slope})["table.weight.grad"]
            expect({"outliers": got[:2], "others": got[2:3001]}, {"outliers": slope[:2], "others": slope[2:]})


@check(
    """
precision: f16
inputs: {i: {shape: [batch], type: i32}, y: [batch, 1]}
model:
  - e = embedding(i, 1000, 8, init=0)
  - h = linear(e, 16, bias=false, init=0.25)
  - o = linear(h, 1, bias=false, init=0.25)
train: {loss: 'mse(o, y)', optimizer: sgd, batch: 65536}
""",
    "--entries=grad",
)
def table_rows_survive_an_outlier_in_f16(bundle: Bundle) -> None:
    y = np.zeros((4096, 1), "f4")
    y[:4, 0] = 0.1, 1e-3, 1e-5, 1e4
    got = bundle.run("grad", inputs={"i": np.minimum(np.arange(4096, dtype="i4"), 999), "y": y})["e.weight.grad"]
    expect({"ratio": got[:4] / (-2 * y[:4] / 4096)}, {"ratio": np.ones((4, 8))}, 2e-3)


# At a slope of 0, the root's derivative is infinite, and that of its square NaN.
@check(
    TABLE.replace("sum(table * slope)", "'sum(sqrt(table - detach(table) + abs(slope)) ** maximum(-slope[:, :1], 1))'"),
    "--entries=fit,grad,update",
)
def table_gradients_that_are_not_finite_skip_the_step(bundle: Bundle) -> None:
    data, weights = colliding_rows(), normal(**{"table.weight": (5000, 3)})
    flags = "--steps=1", "--batch=3001"
    moved = bundle.run("train", *flags, inputs=data, weights=weights)
    assert not np.array_equal(moved["table.weight"], weights["table.weight"])
    for power in (1, 2):
        data["slope"][-1] = -power, 1, 0
        expect(bundle.run("train", *flags, inputs=data, weights=weights), weights, 0)
        expect(bundle.play("grad update", inputs=data, weights=weights), weights, 0)


@check(
    """
precision: f16
inputs: {xy: [batch, 2], rgb: [batch, 3]}
model:
  - hash_grid: {name: grid, levels: 4, log2_size: 9, base: 4}
  - linear: {units: 16, activation: relu}
  - out = linear(_, 3)
train: {loss: 'mse(out, rgb)', optimizer: {adam: {lr: 0.01, eps: 1e-15}}, batch: 8192}
""",
    "--entries=fit",
)
def table_updates_repeat_bit_for_bit(bundle: Bundle) -> None:
    """On one core, a software device runs workgroups one after another. On several, their additions interleave."""
    data = {name: np.abs(x) % 1 for name, x in normal(xy=(8192, 2), rgb=(8192, 3)).items()}
    flags = "--steps=3", "--workgroups=7"
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        in_turn = bundle.run("train", *flags, inputs=data)
    finally:
        os.sched_setaffinity(0, cores)
    assert not np.array_equal(in_turn["grid.weight"], bundle.initial()["grid.weight"])
    for _ in range(2):
        expect(bundle.run("train", *flags, inputs=data), in_turn, 0)


@check(BINNED_TABLE, "--entries=grad,fit")
def table_bins_repeat_bit_for_bit_and_skip_overflows(bundle: Bundle) -> None:
    """The number of workgroups changes the order of a bin's records."""
    data = colliding_rows()
    counts = (7, 7) if bundle.options.target == "cpu" else (1, 7)  # On a CPU each workgroup sums floats of its own.
    first, second = (bundle.run("grad", f"--workgroups={count}", inputs=data) for count in counts)
    expect(first, {"table.weight.grad": second["table.weight.grad"]}, 0)
    data["slope"][1:3] = 3e38  # For one row of the table, which is zero, so that only its gradient overflows.
    weights = {"table.weight": np.zeros((400000, 3), "f4")}
    expect(bundle.run("train", "--steps=1", "--batch=3001", inputs=data, weights=weights), weights, 0)
