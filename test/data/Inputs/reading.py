"""Shows what nnc-run reads from a source, through a bundle that copies its input to its output."""

import functools
import struct
import zlib
from pathlib import Path

import numpy as np
from support import echo, refuses, run


@functools.cache
def copier(type, *row):
    return echo(type, ["batch", *row])


def write(path, contents):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return path


def read(source, *row, type="f32"):
    run(copier(type, *row), "infer", "--input", f"x={source}", "--save", "out.npy")
    return np.load("out.npy")


def check(source, expected, type="f32", tolerance=0):
    got = read(source, *np.shape(expected)[1:], type=type)
    assert got.shape == np.shape(expected), (source, got)
    assert np.allclose(got, np.asarray(expected, "f4"), rtol=0, atol=tolerance), (source, got, expected)


def rejects(source, message, *row, type="f32"):
    refuses(message, copier(type, *row), "infer", "--input", f"x={source}")


def png(width, height, packed, interlaced=False):
    """Of 8-bit grey pixels."""

    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = struct.pack(">2I5B", width, height, 8, 0, 0, 0, interlaced)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + header) + chunk(b"IDAT" + packed) + chunk(b"IEND")
