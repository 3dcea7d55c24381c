# RUN: rm -rf %t && %python %s %t
# RUN: deno check --quiet %S/Inputs/types.js
"""The module's calls do what they say, and refuse what they must: in Chromium, and in Deno, whose WebGPU is wgpu."""

import json
import subprocess
import sys

from chromium import ROOT, browse, serve

with serve(sys.argv[1]) as url, browse(url) as page:
    in_chromium = page.call("checks.js", "runChecks")
in_deno = json.loads(subprocess.check_output(["deno", "run", ROOT / "test/browser/Inputs/checks.js"]))

assert in_chromium and in_chromium.keys() == in_deno.keys()
failures = [
    f"{engine}, {name}: {problem}"
    for engine, results in {"Chromium": in_chromium, "Deno": in_deno}.items()
    for name, problem in results.items()
    if problem
]
assert not failures, "\n".join(failures)
