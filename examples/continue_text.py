#!/usr/bin/env python3
"""Continues a text with a trained char_gpt.yaml, one character for each run of nnc-run."""

from __future__ import annotations

import argparse
import json
import math
import random
import subprocess
import sys
from pathlib import Path


def next_logits(bundle: Path, weights: Path, text: bytes, context: int) -> list[float]:
    known = text[-context:]
    # Attention is causal, so the padding after the text changes nothing before it.
    tokens = list(known.ljust(context))
    command = ["nnc-run", str(bundle), "infer", "--json", "--weights", str(weights), "--input", f"tokens={[tokens]}"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(done.stderr.strip())
    return list(json.loads(done.stdout)["outputs"]["logits"][0][len(known) - 1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Path)
    parser.add_argument("weights", type=Path)
    parser.add_argument("start", help="the text to continue")
    parser.add_argument("--length", type=int, default=200, help="characters to add")
    parser.add_argument("--temperature", type=float, default=0.5, help="a lower one keeps to likelier characters")
    parser.add_argument("--context", type=int, default=64, help="the model's constant of this name")
    options = parser.parse_args()
    if not options.start or not options.start.isascii():
        parser.error("the text must be ASCII, and not empty")
    if not (options.temperature > 0 and options.context > 0):
        parser.error("--temperature and --context must be above 0")

    text = options.start.encode()
    generator = random.Random(0)
    for _ in range(options.length):
        logits = next_logits(options.bundle, options.weights, text, options.context)
        largest = max(logits)
        chances = [math.exp((logit - largest) / options.temperature) for logit in logits]
        text += bytes(generator.choices(range(len(logits)), chances))
    print(text.decode(errors="replace"))


if __name__ == "__main__":
    main()
