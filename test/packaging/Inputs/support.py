"""What the packaging tests share. Importing it moves to an empty folder of the test's own."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

INPUTS = Path(__file__).resolve().parent
ROOT = INPUTS.parents[2]
BUILD = Path(os.environ["NNC_BUILD"])
DEPS = Path(os.environ["NNC_DEPS"])
LOGISTIC = ROOT / "examples/logistic_regression.yaml"
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Wcast-qual", "-Werror"]
# A user's shell, which knows nothing of the build tree or of what tools/setup has fetched.
BARE = {"PATH": "/usr/bin:/bin"}

sys.path.insert(0, str(ROOT / "test/conformance"))
from run import read_safetensors  # noqa: E402

shutil.rmtree(sys.argv[1], ignore_errors=True)
os.makedirs(sys.argv[1])
os.chdir(sys.argv[1])


def run(*command, status=0, **options):
    """All that the command prints."""
    done = subprocess.run(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )
    assert done.returncode == status, f"{command}: status {done.returncode}\n{done.stdout}"
    return done.stdout


def needed_by(program):
    lines = run("objdump", "-p", program).splitlines()
    return {line.split()[1] for line in lines if "NEEDED" in line}


def trained_output(bundle, *options, runner="nnc-run", **settings):
    """The only output of `infer` on the training data, after nnc-run has trained the bundle."""
    run(runner, bundle, "train", "--save", "weights.safetensors", *options, **settings)
    infer = ["infer", "--weights", "weights.safetensors", "--split", "train", "--save", "output.safetensors"]
    run(runner, bundle, *infer, *options, **settings)
    [output] = read_safetensors(Path("output.safetensors"))[0].values()
    return output.ravel()


def last_column(text):
    return np.array([line.split()[-1] for line in text.splitlines()], "f4")


def assert_close(got, expected):
    """Within the rounding of sums that are added in another order."""
    assert got.shape == expected.shape and np.ptp(expected) > 0.5, (got, expected)
    np.testing.assert_allclose(got, expected, rtol=0, atol=1e-5)


def version():
    return run("nnc", "--version").split()[1]


def build_consumer(folder, *options, source=INPUTS / "consumer", **settings):
    """Builds the project in consumer/, and checks what it prints."""
    said = run("cmake", "-S", source, "-B", folder, "-GNinja", *options, **settings)
    said += run("cmake", "--build", folder, "-j2", **settings)
    assert run(Path(folder, "consumer").resolve(), env=BARE) == f"{version()} 106\n"
    return said


def build_with_pkg_config(prefix, models):
    """Builds the same program by hand, from the folder of models that nnc_add_model has made."""
    flags = run("pkg-config", "--cflags", "--libs", "nnc", env=BARE | {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"})
    run("cc", INPUTS / "consumer/main.c", f"-I{models}", f"{models}/model_cpu.c", *shlex.split(flags), env=BARE)
    assert run("./a.out", env=BARE | {"LD_LIBRARY_PATH": f"{prefix}/lib"}) == f"{version()} 106\n"
