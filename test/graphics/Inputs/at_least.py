"""Usage: at_least.py METRIC LEAST, with what `nnc-run eval --json` prints as its input."""

import json
import sys

metrics = json.load(sys.stdin)["metrics"]
assert metrics[sys.argv[1]] >= float(sys.argv[2]), metrics
