"""Runs the `onnx` package's node tests whose inputs and outputs are all f32, i32, i64 or bool.

refusals.txt has each case that nnc refuses, with the reason. `--write` renews it.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases

from run import read_safetensors

REFUSALS = Path(__file__).with_name("refusals.txt")
TYPES = {onnx.TensorProto.FLOAT, onnx.TensorProto.INT32, onnx.TensorProto.INT64, onnx.TensorProto.BOOL}
LEAST_SHARE = 0.9


def is_plain(case):
    values = [*case.model.graph.input, *case.model.graph.output]
    return all(value.type.tensor_type.elem_type in TYPES for value in values)


def as_array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)


def reason_in(errors):
    """Without the place, and the names that the generator makes up."""
    message = re.search(r"error: (.*)", errors)[1]
    return re.sub(r" node( of)? '.*?':", ":", message).removeprefix("the ")


def check(case, flags, runs):
    """The reason for a refusal, or None. It raises at a wrong value."""
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        onnx.save(case.model, work / "case.onnx")
        command = ["nnc", "case.onnx", *([*flags, "-o", "bundle"] if runs else ["--emit=nn"])]
        done = subprocess.run(command, cwd=work, capture_output=True, text=True, errors="replace")
        assert done.returncode in (0, 1), done.stderr[:500]
        if done.returncode:
            return reason_in(done.stderr)
        graph = case.model.graph
        for inputs, outputs in case.data_sets if runs else []:
            np.savez(work / "in.npz", **{value.name: as_array(array) for value, array in zip(graph.input, inputs)})
            command = ["nnc-run", "bundle", "infer", "--input", "in.npz", "--save", "out.safetensors"]
            done = subprocess.run(command, cwd=work, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr[:500]
            found, _ = read_safetensors(work / "out.safetensors")
            for value, wanted in zip(graph.output, map(as_array, outputs)):
                assert found[value.name].shape == wanted.shape, f"{value.name} has shape {found[value.name].shape}"
                if wanted.dtype.kind == "f":
                    np.testing.assert_allclose(found[value.name], wanted, case.rtol, case.atol, err_msg=value.name)
                else:
                    np.testing.assert_array_equal(found[value.name], wanted, err_msg=value.name)
    return None


def check_all(cases, flags, every):
    def attempt(position):
        try:
            return check(cases[position], flags, position % every == 0)
        except AssertionError as problem:
            return problem

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = dict(zip((case.name for case in cases), pool.map(attempt, range(len(cases)))))
    return (
        {name: result for name, result in results.items() if isinstance(result, kind)} for kind in (str, AssertionError)
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=1, help="runs only every Nth case, and just imports the others")
    parser.add_argument("--write", action="store_true")
    options, flags = parser.parse_known_args()
    with np.errstate(all="ignore"):
        cases = sorted(filter(is_plain, collect_testcases(None)), key=lambda case: case.name)
    refused, wrong = check_all(cases, flags, options.every)
    listing = "".join(f"{name.removeprefix('test_')}: {reason}\n" for name, reason in refused.items())
    if options.write:
        REFUSALS.write_text(listing)
    for name, problem in wrong.items():
        print(f"{name}: {problem}")
    changed = set(listing.splitlines()) ^ set(REFUSALS.read_text().splitlines())
    print(*sorted(changed), f"{len(cases)} cases, {len(refused)} refused, {len(wrong)} wrong", sep="\n")
    sys.exit(bool(wrong or changed or len(refused) > (1 - LEAST_SHARE) * len(cases)))
