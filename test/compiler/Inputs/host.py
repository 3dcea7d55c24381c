"""A host on NAME.o that adds nothing of its own, so that a test sees what the kernels do."""

import ctypes
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np

GLUE = """#include "model.h"
void *create(uint32_t rows) {
  return nnc_native_create(model_cpu_native.variants, &(nnc_native_desc){.max_batch = rows});
}
void *tensor(void *model, const char *role, const char *name) { return nnc_native_tensor(model, role, name); }
bool run(void *model, const char *entry, uint32_t rows) {
  return nnc_native_set_batch(model, rows) && nnc_native_run(model, entry, 1);
}
"""
TYPES = {"f32": np.float32, "i32": np.int32, "u8": np.uint8}


def compile_model(text, *options):
    """The folder and the manifest of a new bundle."""
    folder = Path(tempfile.mkdtemp(dir=".")).resolve()
    (folder / "model.yaml").write_text(text)
    command = ["nnc", folder / "model.yaml", "--target=cpu", "--variant=baseline", "-o", folder / "bundle"]
    subprocess.run([*command, *options], check=True)
    return folder / "bundle", json.loads((folder / "bundle/manifest.json").read_text())


class Host:
    def __init__(self, text, entries, max_batch):
        self.folder, self.manifest = compile_model(text, f"--entries={entries}")
        self.variant = self.manifest["variants"][0]
        command = ["cc", "-shared", "-fPIC", "model.o", "-xc", "-", "-o", "host.so"]
        subprocess.run(command, input=GLUE.encode(), cwd=self.folder, check=True)
        self.library = ctypes.CDLL(str(self.folder / "host.so"))
        self.library.create.restype = self.library.tensor.restype = ctypes.c_void_p
        self.library.run.restype = ctypes.c_bool
        self.model = ctypes.c_void_p(self.library.create(max_batch))

    def used(self, entry, use):
        return [self.variant["tensors"][i] for i in self.variant["entries"][entry][use]]

    def view(self, tensor, rows=0):
        shape = [rows if size == "batch" else size for size in tensor["shape"]]
        dtype = np.dtype(TYPES[tensor["type"]])
        address = self.library.tensor(self.model, tensor["role"].encode(), tensor["name"].encode())
        memory = (ctypes.c_char * (int(np.prod(shape)) * dtype.itemsize)).from_address(address)
        return np.frombuffer(memory, dtype).reshape(shape)

    def words(self):
        return {each["name"]: self.view(each) for each in self.variant["tensors"] if each["role"] == "control"}

    def run(self, entry, data, **words):
        """Writes those of the inputs and words that the entry reads, and returns all that it writes."""
        rows = len(next(iter(data.values()), [0]))
        for tensor in self.used(entry, "reads"):
            if tensor["name"] in (given := {"input": data, "control": words}.get(tensor["role"], {})):
                self.view(tensor, rows)[...] = given[tensor["name"]]
        assert self.library.run(self.model, entry.encode(), rows)
        written = [tensor for tensor in self.used(entry, "writes") if tensor["role"] != "cache"]
        return {tensor["name"]: self.view(tensor, rows).copy() for tensor in written}


def parts_of(data, sizes):
    """Each part of the rows, after the number of its first."""
    firsts = np.cumsum([0, *sizes])
    return [(a, {name: rows[a:b] for name, rows in data.items()}) for a, b in zip(firsts, firsts[1:])]
