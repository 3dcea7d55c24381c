# RUN: %python %s %t
"""Data-parallel training, with all ranks on this machine."""

import os
import signal
import tempfile
from pathlib import Path

import numpy as np
from runs import await_step, build, close, make_data, same_bytes, start, step_of, table
from support import clang, counter, load, refuses, run

# Shared memory between the ranks, and the loopback interface for mpirun itself.
session = tempfile.TemporaryDirectory()
os.environ.update(
    OMPI_ALLOW_RUN_AS_ROOT="1",
    OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
    OMPI_MCA_pml="ob1",
    OMPI_MCA_btl="self,vader",
    OMPI_MCA_btl_vader_single_copy_mechanism="none",
    OMPI_MCA_oob_tcp_if_include="lo",
    OMPI_MCA_plm="isolated",
    OMPI_MCA_orte_tmpdir_base=session.name,
    OMPI_MCA_mpi_yield_when_idle="1",
    OMPI_MCA_rmaps_base_oversubscribe="1",
    OMPI_MCA_hwloc_base_binding_policy="none",
)


def launch(ranks, bundle, *options):
    return start(bundle, "train", "--mpi", *options, before=["mpirun", "-n", str(ranks)])


def train(*arguments, status=0):
    process = launch(*arguments)
    printed, said = process.communicate()
    assert process.returncode == status, (arguments, process.returncode, said)
    return printed, said


def process_of_rank(launcher, rank):
    for path in Path(f"/proc/{launcher.pid}/task").glob("*/children"):
        for child in path.read_text().split():
            if f"OMPI_COMM_WORLD_RANK={rank}".encode() in Path(f"/proc/{child}/environ").read_bytes().split(b"\0"):
                return int(child)
    raise AssertionError(f"there is no rank {rank}")


make_data()
ENTRIES = "fit,grad,update,eval"

# Batches of 9 are shared unevenly, and the last has one row, which leaves all ranks but one with none.
build("rows.yaml", "rows", entries=ENTRIES)
run("rows", "train", "--save", "one", "--log", "one.csv")
for ranks in (2, 3):
    printed, said = train(ranks, "rows", "--save", "many", "--log", "many.csv", "--json")
    assert printed.count("\n") == said.count("step 20/20") == 1, (printed, said)
    close("one", "many", 1e-5)
    for column in ("loss", "train_loss"):
        curves = [[float(row[column] or 0) for row in table(name)] for name in ("one.csv", "many.csv")]
        np.testing.assert_allclose(*curves, 1e-5)

# One process goes on from the checkpoint of two.
train(2, "rows", "--steps", 7, "--checkpoint", "half")
run("rows", "train", "--resume", "half", "--save", "many")
close("one", "many", 1e-5)

# A gradient that is not finite on one rank skips the step on all, and 100 of them end the run.
data = load("train.safetensors")
Path("steep.yaml").write_text("""
inputs: {x: [batch, 1], y: [batch, 1]}
model: ['o = linear(x, 1)']
train: {loss: 'mse(o, y)', optimizer: sgd, steps: 200}
data: {train: {x: [[1], [1e30]], y: [[1], [1]]}}
""")
said = train(2, build("steep.yaml", "steep", entries=ENTRIES), "--save", "kept", status=1)[1]
assert said.count("stopped at step 100") == 1 and not Path("kept").exists(), said

# Padding, plain sums, random numbers and the size of the batch give what they do in one process.
Path("losses.yaml").write_text("""
inputs: {x: [batch, 1], y: {shape: [batch], type: i32}}
model: ['l = linear(x, 2)']
train: {loss: 'LOSS', optimizer: {sgd: {lr: 0.1}}, batch: 4, steps: 20, shuffle: false}
data: {train: {x: [[0], [1], [2], [1], [3], [1], [2], [0], [1]], y: [0, 0, 1, -100, -1, -1, 0, 1, 1]}}
""")


def build_with(loss):
    Path("loss.yaml").write_text(Path("losses.yaml").read_text().replace("LOSS", loss))
    return build("loss.yaml", "loss", entries="fit,grad,update")


for loss in ["sum(l ** 2) / 9", "mean((dropout(l, 0.5) - normal_like(l)) ** 2) / batch", "cross_entropy(l, y)"]:
    run(build_with(loss), "train", "--save", "one")
    train(2, "loss", "--save", "many")
    close("one", "many", 1e-5)
said = train(2, "loss", "--input", "x=[[0], [1]]", "--input", "y=[1, 2]", status=1)[1]
assert "the input 'y' has 2 in row 1" in said and "training on" not in said, said

# No one factor serves these two terms, unless the shares have as many labels as rows.
said = train(2, build_with("cross_entropy(l, y) + mean(l ** 2)"), status=1)[1]
assert said.count("stopped at step 0: the terms of the loss weigh the ranks' rows differently") == 1, said
train(2, "loss", "--statistics-by-rank")

# Only where it is asked to, each rank normalizes its own rows.
build("probe.yaml", "probe", entries="fit,grad,update")
said = train(2, "probe", status=1)[1]
assert "probe.yaml:7: here the rows of a batch depend on each other" in said and "--statistics-by-rank" in said, said
refuses("--statistics-by-rank requires --mpi", "probe", "train", "--statistics-by-rank", status=2)
train(2, "probe", "--batch", 9, "--save", "two", "--statistics-by-rank")
x, two = data["x"], load("two")
np.testing.assert_allclose(two["norm.running_mean"], x[:9].mean(0), 1e-5, 1e-6)
np.testing.assert_allclose(two["norm.running_var"], (5 * x[:5].var(0, ddof=1) + 4 * x[5:9].var(0, ddof=1)) / 9, 1e-5)
run("probe", "train", "--batch", 9, "--save", "alone")
np.testing.assert_allclose(two["noise"], load("alone")["noise"], 1e-5)

# A rank that dies ends the job, a signal to any rank stops all, and the run goes on to the same bits.
build("stateful.yaml", "stateful", entries=ENTRIES)
by_rank = ["--batch", 9, "--statistics-by-rank"]
options = [*by_rank, "--checkpoint", "cut", "--resume", "cut", "--log", "cut.csv"]
step = 0
for rank, number in [(1, signal.SIGKILL), (1, signal.SIGTERM)]:
    launcher = launch(2, "stateful", *options, "--steps", 2_000_000_000, "--checkpoint-every", 7)
    await_step(launcher, "cut", step + 1)
    os.kill(process_of_rank(launcher, rank), number)
    said = launcher.communicate()[1]
    step = step_of("cut")
    assert launcher.returncode == 128 + number, (launcher.returncode, said)
assert f"interrupted at step {step} " in said, said
train(2, "stateful", *options, "--steps", step + 12)
train(2, "stateful", *by_rank, "--checkpoint", "whole", "--log", "whole.csv", "--steps", step + 12)
same_bytes("whole", "cut")
same_bytes("whole.csv", "cut.csv")

other = ["nnc-run", "rows", "train", "--mpi", "--seed", "1", ":", "-n", "1"]
launcher = start("rows", "train", "--mpi", before=["mpirun", "-n", "1", *other])
assert "the ranks differ in their seed" in launcher.communicate()[1] and launcher.returncode == 1

# The ranks of a machine take its devices in turn. PoCL can show two.
bundle = counter("opencl")
bundle.variant["entries"] |= dict.fromkeys(["grad", "update"], bundle.variant["entries"]["fit"])
os.environ["POCL_DEVICES"] = "basic pthread"
said = train(3, bundle.write().folder, "--steps", 0, "--statistics-by-rank")[1]
for rank, device in enumerate(["basic", "pthread", "basic"]):
    assert f"rank {rank} of 3 training on {device}" in said, said

# Without Open MPI, only --mpi fails.
clang(
    """#define _GNU_SOURCE
    #include <dlfcn.h>
    #include <string.h>
    void *dlopen(const char *name, int flags) {
      void *(*real)(const char *, int) = dlsym(RTLD_NEXT, "dlopen");
      return real(name && strstr(name, "libmpi") ? "libmpi-is-absent.so" : name, flags); }""",
    "absent.so",
    "-shared",
)
refuses("--mpi needs Open MPI", "rows", "train", "--mpi", status=3, LD_PRELOAD=str(Path("absent.so").resolve()))
assert "libmpi" not in run(LD_TRACE_LOADED_OBJECTS="1").stdout
