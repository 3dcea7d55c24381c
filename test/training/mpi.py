# REQUIRES: mpirun
# RUN: %python %s %t
"""Data-parallel training, with all ranks on this machine."""

import os
import signal
import tempfile
from pathlib import Path

import numpy as np
from runs import await_step, build, close, make_data, same_bytes, start, step_of, table
from support import clang, counter, load, refuses, run, save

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

# A NaN on one rank skips the step on all, and 100 of them end the run.
data = load("train.safetensors")
nans = save("nans.safetensors", {"x": np.array([[1, 2, 3], [np.nan] * 3]), "label": [0, 1], "rate": 0.1})
said = train(2, "rows", "--input", nans, "--steps", 200, "--save", "kept", status=1)[1]
assert said.count("stopped at step 100") == 1 and np.isfinite(load("kept")["logits.weight"]).all(), said

# Each rank normalizes its own rows, and draws its own numbers. Rank 0 draws what one process would.
build("probe.yaml", "probe", entries="fit,grad,update")
train(2, "probe", "--batch", 9, "--save", "two")
x, two = data["x"], load("two")
np.testing.assert_allclose(two["norm.running_mean"], x[:9].mean(0), 1e-5, 1e-6)
np.testing.assert_allclose(two["norm.running_var"], (5 * x[:5].var(0, ddof=1) + 4 * x[5:9].var(0, ddof=1)) / 9, 1e-5)
sums = {}
for batch in (4, 5):
    run("probe", "train", "--batch", batch, "--save", "alone")
    sums[batch] = batch * load("alone")["noise"]
second = 9 * two["noise"] - sums[5]
assert (second > 0).all() and (second < 4).all() and (abs(second - sums[4]) > 1e-3).all(), (second, sums)

# A rank that dies ends the job, a signal to any rank stops all, and the run goes on to the same bits.
build("stateful.yaml", "stateful", entries=ENTRIES)
options = ["--batch", 9, "--checkpoint", "cut", "--resume", "cut", "--log", "cut.csv"]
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
train(2, "stateful", "--batch", 9, "--checkpoint", "whole", "--log", "whole.csv", "--steps", step + 12)
same_bytes("whole", "cut")
same_bytes("whole.csv", "cut.csv")

other = ["nnc-run", "rows", "train", "--mpi", "--seed", "1", ":", "-n", "1"]
launcher = start("rows", "train", "--mpi", before=["mpirun", "-n", "1", *other])
assert "the ranks differ in their seed" in launcher.communicate()[1] and launcher.returncode == 1

# The ranks of a machine take its devices in turn. PoCL can show two.
bundle = counter("opencl")
bundle.variant["entries"] |= dict.fromkeys(["grad", "update"], bundle.variant["entries"]["fit"])
os.environ["POCL_DEVICES"] = "basic pthread"
said = train(3, bundle.write().folder, "--steps", 0)[1]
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
