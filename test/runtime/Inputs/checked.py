"""Usage: checked.py TARGET FOLDER. Compiles checked.yaml, and tightens the bundle's limits.

The entries that train then take 8 rows and the others 16, and the bundle claims f16, in which any NaN from finite
inputs is an overflow.
"""

import json
import subprocess
import sys
from pathlib import Path

target, folder = sys.argv[1:]
model = Path(__file__).with_suffix(".yaml")
subprocess.run(["nnc", model, f"--target={target}", "--variant=baseline", "-o", folder], check=True)

path = Path(folder, "manifest.json")
manifest = json.loads(path.read_text())
[variant] = manifest["variants"]
variant.update(max_batch=8, precision="f16")
for name, entry in variant["entries"].items():
    entry["max_batch"] = 16 if name in ("infer", "eval", "centre", "roots") else 8
path.write_text(json.dumps(manifest))
