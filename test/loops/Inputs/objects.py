"""Compiles one kernel to an object and calls it, with memory that faults when it is overrun."""

import ctypes
import json
import mmap
import subprocess
import tempfile
from pathlib import Path

import numpy as np

LIBC = ctypes.CDLL(None)


def guarded(data, alignment=1):
    """A copy of an array that ends at a page that no one may touch."""
    pages = -(-(data.nbytes + alignment) // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, pages + mmap.PAGESIZE), np.uint8)
    assert LIBC.mprotect(ctypes.c_void_p(memory.ctypes.data + pages), mmap.PAGESIZE, 0) == 0
    start = (pages - data.nbytes) // alignment * alignment
    copy = memory[start : start + data.nbytes].view(data.dtype).reshape(data.shape)
    copy[...] = data
    return copy


def program(body, buffers, threads):
    numbers = range(buffers)
    declarations = "\n".join(f'thread.buffer @b{i} "b{i}" bytes 16 per_row 0' for i in numbers)
    return f"""{declarations}
thread.kernel @k threads {threads} writable [{", ".join("true" for _ in numbers)}] {{
^bb0({", ".join(f"%b{i}: !thread.buffer" for i in numbers)}):
{body}
}}
thread.program "run" reads [] writes [] {{
  thread.launch @k [{", ".join(f"@b{i}" for i in numbers)}] grid <fixed = 1, per_block = 0, block_rows = 1, occupancy = 1>
    {{constants = array<i32: {", ".join(["0"] * 32)}>}}
}}
"""


class Kernel:
    """`body` is tile code for `cpu` and thread code otherwise; its buffers are %b0, %b1, ..."""

    def __init__(self, variant, body, buffers, threads=1):
        self.alignment = 1 if variant.startswith("cpu:") else 16
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary) / "bundle"
            passes = [f"--nnc-use-device=variant={variant}"]
            passes += ["--tile-lower-to-loops"] if variant.startswith("cpu:") else []
            passes += [f"--nnc-write-bundle=variant={variant} folder={folder}"]
            text = program(body, buffers, threads)
            subprocess.run(["nnc-opt", *passes], input=text, text=True, stdout=subprocess.DEVNULL, check=True)
            (entry,) = json.loads((folder / "manifest.json").read_text())["variants"][0]["kernels"]
            library = folder / "kernel.so"
            subprocess.run(["ld.lld", "-shared", "-z", "defs", folder / entry["file"], "-o", library], check=True)
            self.function = ctypes.CDLL(str(library))[entry["symbol"]]
        self.shared_bytes = entry["shared_bytes"]

    def __call__(self, *buffers, workgroups=1, words=()):
        """Returns the buffers as the kernel leaves them."""
        copies = [guarded(buffer, self.alignment) for buffer in buffers]
        bindings = (ctypes.c_void_p * len(copies))(*(copy.ctypes.data for copy in copies))
        shared = guarded(np.full(self.shared_bytes, 0xFF, np.uint8), 64)
        words = (ctypes.c_int32 * len(words))(*words)
        for workgroup in range(workgroups):
            self.function(bindings, workgroup, workgroups, ctypes.c_void_p(shared.ctypes.data), words)
        return copies
