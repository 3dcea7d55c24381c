"""Shows what nnc-run reads from a source, through a bundle that copies its input to its output."""

import functools
import json
import shutil
import struct
import zlib
from pathlib import Path

import numpy as np
from support import echo, refuses, run


@functools.cache
def copier(type, *row):
    return echo(type, ["batch", *row])


def as_training_data(source, *row, type="f32"):
    """The arguments that read it as data.train, which alone may number its own classes."""
    folder = shutil.copytree(copier(type, *row), "with-data", dirs_exist_ok=True)
    manifest = json.loads(Path(folder, "manifest.json").read_text())
    Path(folder, "manifest.json").write_text(json.dumps(manifest | {"data": {"train": {"x": source}}}))
    return [folder, "infer", "--split", "train"]


def arguments(source, *row, type):
    """A source is text for the command line, or a mapping for the manifest."""
    if isinstance(source, dict):
        return as_training_data(source, *row, type=type)
    return [copier(type, *row), "infer", "--input", f"x={source}"]


def write(path, contents):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return path


def read(source, *row, type="f32"):
    run(*arguments(source, *row, type=type), "--save", "out.npy")
    return np.load("out.npy")


def check(source, expected, type="f32", tolerance=0):
    got = read(source, *np.shape(expected)[1:], type=type)
    assert got.shape == np.shape(expected), (source, got)
    assert np.allclose(got, np.asarray(expected, "f4"), rtol=0, atol=tolerance, equal_nan=True), (source, got, expected)


def check_beside(rows, source, expected):
    """Beside another input, which has so many rows."""
    folder = echo("f32", ["batch", *np.shape(expected)[1:]], beside="other")
    run(folder, "infer", "--input", f"x={source}", "--input", f"other={[7] * rows}", "--save", "out.npy")
    assert np.array_equal(np.load("out.npy"), expected), source


def rejects(source, message, *row, type="f32"):
    refuses(message, *arguments(source, *row, type=type))


def png(width, height, packed, interlaced=False):
    """Of 8-bit grey pixels."""

    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = struct.pack(">2I5B", width, height, 8, 0, 0, 0, interlaced)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + header) + chunk(b"IDAT" + packed) + chunk(b"IEND")
