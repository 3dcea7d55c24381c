# A plan that is printed and read back gives the same tile code: it holds every decision.
# RUN: %python %s %cases
import subprocess
import sys
from pathlib import Path

# Between them, they have every kind of group, streamed reductions, stored totals and a loop.
CASES = [
    ("dense_odd_widths_f16", "cuda", "sm_90"),
    ("conv_pooling", "cpu", "avx2"),
    ("field_hash_grid_f16", "vulkan", "cooperative16"),
    ("sequence_causal_attention", "cuda", "sm_80"),
    ("edge_many_inputs", "webgpu", "baseline"),
]


def run(*command, text=None):
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


for case, target, variant in CASES:
    nnc = ["nnc", Path(sys.argv[1]) / f"{case}.yaml", f"--target={target}", f"--variant={variant}"]
    plan, tiles = run(*nnc, "--emit=plan"), run(*nnc, "--emit=tile")
    assert "plan.launch grid" in plan and "thread.kernel" not in plan and "thread.kernel" in tiles, case
    assert run("nnc-opt", text=plan).strip() == plan.strip(), case
    assert run("nnc-opt", "--plan-to-tile", "--thread-merge-kernels", text=plan).strip() == tiles.strip(), case
