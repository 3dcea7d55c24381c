#!/usr/bin/env python3
"""The wheel installs this as `nnc` and as `nnc-run`. It becomes the program of that name in the package."""

import os
import signal
import sys
from importlib.util import find_spec

# Python ignores these, and a program would inherit that.
for number in (signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(number, signal.SIG_DFL)

# Importing the package would load NumPy.
package = find_spec("nnc")
if package is None or package.origin is None:
    sys.exit("error: this Python does not find the package nnc")
program = os.path.join(os.path.dirname(package.origin), "bin", os.path.basename(os.path.realpath(__file__)))
os.execv(program, [program, *sys.argv[1:]])
