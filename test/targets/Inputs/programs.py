"""Runs kernels of hand-written thread code on a device, for tests of the emitters."""

import subprocess
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "conformance"))
from run import execute, execute_validated, read_safetensors, write_safetensors

TYPES = {"float32": "f32", "float16": "f16", "int32": "i32", "uint8": "ui8"}


class Program:
    """One entry that launches each kernel in turn. A kernel reads %in, and writes %out."""

    def __init__(self, variant, folder):
        self.variant, self.folder = variant, Path(folder)
        self.lines, self.launches, self.inputs, self.outputs = [], [], {}, []

    def add(self, name, body, data, result, threads, workgroups=1, launches=((),)):
        """`result` has the type and the size of what the kernel writes. `body` can use %id.

        `launches` has the words of each launch.
        """
        for role, label, array in (("input", f"{name}_in", data), ("output", name, result)):
            self.lines += [
                f'thread.buffer @{label}_buffer "{label}" bytes {array.nbytes} per_row 0',
                f'nn.global @{label} {role} "{label}" {{buffer = @{label}_buffer}}',
                f"    : tensor<{array.size}x{TYPES[array.dtype.name]}>",
            ]
        self.lines += [
            f"thread.kernel @{name}_kernel threads {threads} writable [false, true] {{",
            "^bb0(%in: !thread.buffer, %out: !thread.buffer):",
            "%id = arith.constant 0 : i32" if self.variant.startswith("cpu:") else "%id = thread.id",
            f"{body}\n}}",
        ]
        grid = f"<fixed = {workgroups}, per_block = 0, block_rows = 1, occupancy = {workgroups}>"
        launch = f"thread.launch @{name}_kernel [@{name}_in_buffer, @{name}_buffer] grid {grid}"
        for words in launches:
            self.launches.append(
                f"{launch} {{constants = array<i32: {', '.join(map(str, words))}>}}" if words else launch
            )
        self.inputs[f"{name}_in"] = data.ravel()
        self.outputs.append(name)

    def run(self, checked=None):
        """Gives what each kernel wrote, by its name. `checked` is a way to execute that fails on what it logs."""
        reads, writes = (", ".join(f"@{name}" for name in names) for names in (self.inputs, self.outputs))
        lines = [
            *self.lines,
            f'thread.program "infer" reads [{reads}] writes [{writes}] {{',
            *self.launches,
            "}",
        ]
        self.folder.mkdir(parents=True, exist_ok=True)
        source, bundle, inputs, outputs = (
            self.folder / name for name in ("program.mlir", "bundle", "in.safetensors", "out.safetensors")
        )
        source.write_text("\n".join(lines))
        write_safetensors(inputs, self.inputs)
        write = f"--nnc-write-bundle=variant={self.variant} folder={{{bundle}}}"
        subprocess.run(["nnc-opt", source, write], check=True, stdout=subprocess.DEVNULL)
        command = ["nnc-run", str(bundle), "infer", "--input", str(inputs), "--save", str(outputs)]
        if self.variant.startswith("metal:"):
            command += ["--device", "metal-emulated"]
        if self.variant.startswith("vulkan:"):
            checked = execute_validated
        if checked:
            checked(command, timeout=600, log=self.folder / "validation.log")
        else:
            execute(command, timeout=600)
        return read_safetensors(outputs)[0]
