# RUN: %python %s %t
"""What is too large is refused within a small allowance of memory, and what is not is held once."""

import gzip
import io
import os
import resource
import struct
import subprocess
import zlib

import numpy as np
from reading import copier, png, write

MEBIBYTE = 1 << 20


def refused(source, message, allowance=64):
    def restrict():
        resource.setrlimit(resource.RLIMIT_DATA, ((allowance + 64) * MEBIBYTE,) * 2)
        # On one core the device has one thread, whose stack is those other 64 MiB.
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    command = ["nnc-run", copier("u8"), "infer", "--input", f"x={source}"]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=restrict)
    assert done.returncode == 1 and message in done.stderr, (source, done.returncode, done.stderr)


def deflated(start, mebibytes):
    """`start` and that many zeros, as raw deflate data. Blocks that are flushed fully can be repeated."""
    packer = zlib.compressobj(9, wbits=-15)
    first, zeros = (packer.compress(part) + packer.flush(zlib.Z_FULL_FLUSH) for part in [start, bytes(MEBIBYTE)])
    return first + zeros * mebibytes + packer.flush()


def npy_header(shape, code="|u1", by_column=False):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": code, "fortran_order": by_column, "shape": shape})
    return header.getvalue()


def npz(packed, size):
    sizes = struct.pack("<5H3I2H", 20, 0, 8, 0, 0, 0, len(packed), size, 5, 0)
    member, entry = b"PK\3\4" + sizes + b"x.npy" + packed, b"PK\1\2\x14\0" + sizes + bytes(14) + b"x.npy"
    return member + entry + b"PK\5\6" + struct.pack("<4H2IH", 0, 0, 1, 1, len(entry), len(member), 0)


def sparse(path, start, size):
    os.truncate(write(path, start), len(start) + size)
    return path


GZIP, HUGE = gzip.compress(b"")[:10], 2000 * MEBIBYTE
UNPACKED = "and the limit is 512 MiB or 200 times the packed size"
refused(write("a.gz", GZIP + deflated(struct.pack(">4BI", 0, 0, 8, 1, HUGE), 2000)), UNPACKED)
refused(write("a.gz", GZIP + deflated(struct.pack(">4BI", 0, 0, 8, 1, 5), 2000)), "takes 5 bytes, but it has more")
refused(write("a.gz", GZIP + deflated(b"", 2000)), "not an IDX file")
refused(write("a.npy.gz", gzip.compress(npy_header((400 * MEBIBYTE,)))), "it is cut short")
refused(write("a.npz", npz(deflated(npy_header((HUGE,)), 2000), 128 + HUGE)), UNPACKED)
refused(write("a.npz", npz(deflated(npy_header((5,)), 2000), 128 + 5)), "the archive is damaged")

PIXELS = "{file: a.png, as: pixels}"
write("a.png", png(40000, 40000, b"\x78\x9c" + deflated(b"", 1600)))
refused(PIXELS, "it has 40000 x 40000 pixels, and the limit is 1 to 268435456")
write("a.png", png(16000, 16000, zlib.compress(b"")))
refused(PIXELS, "too short for its 16000 x 16000 pixels")
write("a.png", png(1, 1, b"\x78\x9c" + deflated(b"", 4000)))
refused(PIXELS, "it has more data than pixels")

refused(write("a.npy", npy_header((1 << 40,))), "takes 1099511627776 bytes, but it has 0")
refused(write("a.npy", npy_header((1 << 40, 1 << 40))), "is impossible")
refused(write("a.npy", npy_header((1,) * 33) + b"\0"), "it has 33 axes, and the limit is 32")
refused(write("a.npy", b"\x93NUMPY\2\0\xff\xff\xff\xff"), "its header has 4294967295 bytes")
refused(sparse("a.npy", npy_header((1 << 43,)), 1 << 43), "rows, and the most is 2147483647")
refused(sparse("a.npy", npy_header((1 << 43,), by_column=True), 1 << 43), "the limit is this machine's memory")
refused(sparse("a.safetensors", struct.pack("<Q", HUGE), HUGE), "and the limit is 100000000")
refused(sparse("a.csv", b"1\n", 5 << 30), "it is larger than 4 GiB")
refused("{file: /dev/zero, as: bytes}", "it is a device")
refused(
    "[&a [1, 1], " + ", ".join(f"&{chr(98 + i)} [*{chr(97 + i)}, *{chr(97 + i)}]" for i in range(25)) + "]", "too large"
)
write("a.csv", "," * MEBIBYTE + "1")
refused("{file: a.csv, separator: ','}", "the limit is 1048576 columns", allowance=256)

# 160 MB of doubles become 20 MB of bytes on the way in. The last is out of range, which shows that all were read.
with open(sparse("a.npy", npy_header((20_000_000,), "<f8"), 159_999_992), "ab") as file:
    file.write(struct.pack("<d", 256))
refused("a.npy", "element 19999999 is 256")
for name in ["a.npy", "a.csv", "a.safetensors"]:
    os.remove(name)
