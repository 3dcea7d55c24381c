# RUN: env PYTHONPATH=%S/Inputs %python %s %t
"""Each kind of source, its conversions, and bad files."""

import gzip
import json
import struct
import zlib
from pathlib import Path

import numpy as np
from support import echo, load, refuses, run, save

pair, pixel, grid = echo("f32", ["batch", 2]), echo("f32", ["batch", 3]), echo("i32", ["batch", 2, 3])
u8, f16, bf16 = echo("u8", ["batch", 3]), echo("f16", ["batch"]), echo("bf16", ["batch"])


def read(bundle, source):
    run(bundle, "infer", "--input", f"x={source}", "--save", "out.safetensors")
    return load("out.safetensors")["out"]


def check(bundle, source, expected):
    got = read(bundle, source)
    assert got.shape == np.shape(expected) and np.array_equal(got, expected, equal_nan=True), (source, got)


def rejects(bundle, source, message):
    refuses(message, bundle, "infer", "--input", f"x={source}")


def write(path, contents):
    Path(path).write_bytes(contents)
    return path


# Inline values. A row is reshaped only to or from a flat one, or by axes of size 1.
check(pair, "[[1, -2.5], [inf, 1e2]]", [[1, -2.5], [np.inf, 100]])
check(echo("f32", []), "0.5", 0.5)
check(grid, "[[0, 1, 2, 3, 4, 5]]", [[[0, 1, 2], [3, 4, 5]]])
check(grid, "[[[[0, 1, 2]], [[3, 4, 5]]]]", [[[0, 1, 2], [3, 4, 5]]])
rejects(grid, "[[[0, 1], [2, 3], [4, 5]]]", "the shape [1, 3, 2], but the model needs [batch, 2, 3]")
rejects(pair, "[1, 2]", "the shape [2], but the model needs [batch, 2]")
rejects(pair, "[[1, 2], [3]]", "differ in length")
rejects(pair, "[[1, two]]", "'two' is not a number")
rejects(pair, "[[1, 2]", "not YAML")
rejects(f16, "[]", "no rows")
rejects(u8, "[[1, 2, 256]]", "element 2 is 256, which U8 cannot hold")
rejects(u8, "[[1, 2.5, 3]]", "element 1 is 2.5")
rejects(u8, "[[nan, 2, 3]]", "element 0 is nan")
rejects(f16, "[65520]", "which F16 cannot hold")

# Every f16 widens exactly, and every midpoint between two rounds to the even one.
halves = np.arange(1 << 16, dtype="u2").view("f2")
check(pair, save("a.safetensors", {"x": halves.reshape(-1, 2)}), halves.reshape(-1, 2))
finite = np.sort(halves[np.isfinite(halves)].astype("f8"))
between = np.concatenate([finite, (finite[1:] + finite[:-1]) / 2, finite[1:-1] * 1.0003, [np.nan, -np.inf, 1e-30]])
check(f16, save("a.safetensors", {"x": between}), between.astype("f2"))
check(bf16, f"[1, {1 + 2**-8}, {1 + 3 * 2**-8}, {-(2.0**100)}]", [1, 1, 1 + 2**-6, -(2.0**100)])

# Safetensors.
save("a.safetensors", {"x": np.array([[1, 2]], "i8"), "other": np.array([[True, False]])})
check(pair, "a.safetensors", [[1, 2]])
check(pair, "{file: a.safetensors, key: other}", [[1, 0]])
rejects(pair, "{file: a.safetensors, key: z}", "no tensor 'z'; it has 'other', 'x'")
run(pair, "infer", "--input", save("rate=3.safetensors", {"x": [[1.0, 2.0]]}))
good = {"dtype": "F32", "shape": [1, 2], "data_offsets": [0, 8]}
for header, message in [
    (json.dumps({"x": good | {"data_offsets": [0, 9]}}), "tensor 'x': its bytes are outside the file"),
    (json.dumps({"x": good | {"data_offsets": [8, 0]}}), "its bytes are outside the file"),
    (json.dumps({"x": good | {"shape": [1, 1]}}), "takes 4 bytes, but it has 8"),
    (json.dumps({"x": good | {"shape": [1 << 62, 4]}}), "is impossible"),
    (json.dumps({"x": good | {"shape": [-1, -2]}}), "'shape' must be a list of whole numbers"),
    (json.dumps({"x": good | {"dtype": "F8_E4M3"}}), "'F8_E4M3' is not supported"),
    (json.dumps({"x": 3}), "it has no 'dtype'"),
    (f'{{"x": {json.dumps(good)}, "x": {json.dumps(good)}}}', "two tensors are named 'x'"),
    (json.dumps({"x": good, "y": good}), "its tensors overlap"),
    (json.dumps({"x": good | {"shape": [1, 1], "data_offsets": [0, 4]}}), "leave bytes unused"),
    (json.dumps({"x": good, "__metadata__": {"a": 1}}), "must map names to text"),
    ('{"x":' + "[" * 100000, "the description of 'x' is too long"),
    ("[" * 100000, "its header is not a JSON object"),
]:
    rejects(pair, write("bad.safetensors", struct.pack("<Q", len(header)) + header.encode() + bytes(8)), message)
for contents in (b"", b"abc", b"\xff" * 64):
    rejects(pair, write("bad.safetensors", contents), "bad.safetensors: not a safetensors file")

# IDX.
idx = struct.pack(">4B3I6h", 0, 0, 0x0B, 3, 1, 2, 3, -300, 1, 2, 3, 4, 500)
check(grid, write("a.idx", idx), [[[-300, 1, 2], [3, 4, 500]]])
check(grid, write("a-idx3.gz", gzip.compress(idx)), [[[-300, 1, 2], [3, 4, 500]]])
rejects(grid, write("bad.idx", idx[:-1]), "takes 12 bytes, but it has 11")
rejects(grid, write("bad.idx", idx[:9]), "the header is cut short")
rejects(grid, write("bad.idx", b"hello"), "not an IDX file")
rejects(grid, write("bad.gz", gzip.compress(idx)[:-6]), "bad.gz: unexpected end of file")
rejects(grid, write("bad.gz", gzip.compress(idx)[:-8] + bytes(8)), "bad.gz: incorrect data check")
rejects(grid, "absent.idx", "cannot read absent.idx: No such file")
rejects(grid, ".", "Is a directory")


def png(pixels):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = struct.pack(">2I5B", pixels.shape[1], pixels.shape[0], 8 * pixels.itemsize, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + header) + chunk(b"IDAT" + rows) + chunk(b"IEND")


# Images.
picture = (np.arange(24).reshape(2, 4, 3) * 11).astype("u1")
write("a.png", png(picture))
check(u8, "{file: a.png, as: pixels}", picture.reshape(8, 3))
check(pixel, "{file: a.png, as: pixels}", (picture.reshape(8, 3) / 255).astype("f4"))
centres = [[(x + 0.5) / 4, (y + 0.5) / 2] for y in range(2) for x in range(4)]
check(pair, "{file: a.png, as: coordinates}", centres)
write("deep.png", png(np.array([[[1, 258, 65535]]], ">u2")))
check(pixel, "{file: deep.png, as: pixels}", (np.array([[1, 258, 65535]]) / 65535).astype("f4"))
write("a.hdr", b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 1\n" + bytes([128, 64, 32, 131]))
check(pixel, "{file: a.hdr, as: pixels}", [[4, 2, 1]])
rejects(u8, "{file: a.hdr, as: pixels}", "needs a float input")
rejects(grid, "{file: a.png, as: pixels}", "a pixel has 1 to 4 channels, but a row has 6")
rejects(pixel, "a.png", "say how to read the image")
rejects(pixel, "{file: a.idx, as: pixels}", "not a PNG, JPEG, WebP, BMP, GIF, binary PPM, HDR or OpenEXR image")
write("bad.png", png(picture)[:50])
rejects(pixel, "{file: bad.png, as: pixels}", "bad.png: the PNG is damaged")

run(pixel, "infer", "--input", "x={file: a.png, as: pixels}", "--save", "copy.png")
check(u8, "{file: copy.png, as: pixels}", picture.reshape(8, 3))
check(pair, "{file: copy.png, as: coordinates}", centres)
refuses("a picture takes its size from --picture", pixel, "infer", "--input", "x=[[1, 2, 3]]", "--save", "copy.png")

# Any file's bytes.
write("a.txt", bytes([0, 10, 13, 26, 128, 255, 7]))
check(u8, "{file: a.txt, as: bytes}", [[0, 10, 13], [26, 128, 255]])
check(grid, "{file: a.txt, as: bytes, offset: 1}", [[[10, 13, 26], [128, 255, 7]]])
check(echo("i32", [2]), "{file: a.txt, as: bytes, offset: 5}", [255, 7])
rejects(echo("i32", [3]), "{file: a.txt, as: bytes}", "a.txt: it has 7 bytes from offset 0 on, but the input has 3")
rejects(u8, "{file: a.txt, as: bytes, offset: 5}", "a.txt: it has 2 bytes from offset 5 on, but a row has 3")
rejects(u8, "{file: a.txt, as: bytes, offset: 99}", "a.txt: it has 0 bytes from offset 99 on")
for offset in ["-1", "0.5", "nan", "1e30", "[1]"]:
    rejects(u8, f"{{file: a.txt, as: bytes, offset: {offset}}}", "'offset' must be a whole number")
rejects(u8, "{file: a.txt, offset: 1}", "'offset' goes with 'as: bytes'")

# Misspelt sources.
rejects(pair, "{file: a.csv, colums: [0]}", "a source has no key 'colums'")
rejects(pair, "{file: a.png, as: pixels, columns: [0]}", "'columns' does not go with 'as'")
rejects(pair, "{file: a.csv, classes: [a, a]}", "the class 'a' is empty, or listed twice")
rejects(pair, "{file: a.png, as: words}", "'as: words' is not supported")
rejects(pair, "{folder: a}", "a folder needs 'as: images', 'as: sounds' or 'as: labels'")
rejects(pair, "{file: a, file: b}", "the key 'file' is repeated")
rejects(pair, "{as: pixels}", "either values or a file")

# Saving follows a link, and keeps the file's permissions.
Path("link.safetensors").symlink_to("a.safetensors")
Path("a.safetensors").chmod(0o600)
run(pair, "infer", "--input", "x=[[7, 8]]", "--save", "link.safetensors")
assert load("a.safetensors")["out"].tolist() == [[7, 8]] and Path("a.safetensors").stat().st_mode & 0o777 == 0o600
refuses("cannot write .: Is a directory", pair, "infer", "--input", "x=[[7, 8]]", "--save", ".")
