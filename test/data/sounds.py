# RUN: %python %s %t
"""WAV files, and folders of them."""

import struct
import wave
from pathlib import Path

import numpy as np
from reading import check, copier, rejects, write
from scipy.io import wavfile
from support import run

STEREO = np.random.default_rng(0).uniform(-1, 1, (11, 2))


def in_rows(frames, length):
    return frames[: len(frames) // length * length].reshape(-1, length, 2).transpose(0, 2, 1)


for dtype, unit, zero in [("u1", 128, 128), ("i2", 2**15, 0), ("i4", 2**31, 0), ("f4", 1, 0), ("f8", 1, 0)]:
    stored = (STEREO * unit + zero).astype(dtype)
    wavfile.write("a.wav", 8000, stored)
    frames = (stored.astype("f8") - zero) / unit
    check("a.wav", in_rows(frames, 4))
    check("{file: a.wav, as: sound, offset: 2}", in_rows(frames[2:], 3).mean(1), tolerance=1e-7)

with wave.open("b.wav", "wb") as file:
    file.setparams((1, 3, 8000, 0, "NONE", ""))
    file.writeframes(b"\0\0\x80\0\0\x40")
check("b.wav", [[-1, 0.5]])
# A chunk of odd length, the extensible header, and the length that a pipe leaves.
FORMAT = struct.pack("<IHHIIHHHHIH14x", 40, 0xFFFE, 1, 8000, 16000, 2, 16, 22, 16, 4, 1)
check(write("c.wav", b"RIFF....WAVELIST\1\0\0\0x\0fmt " + FORMAT + b"data\xff\xff\xff\xff\0\x40"), [[0.5]])

rejects(write("bad.wav", Path("a.wav").read_bytes()[:-3]), "bad.wav: the WAV file is cut short", 4)
rejects(write("bad.wav", Path("b.wav").read_bytes().replace(b"\1\0\1\0", b"\7\0\1\0")), "is compressed", 2)
rejects(write("bad.wav", b"ID3 and so on"), "not a WAV file; it looks like an MP3 file", 2)
rejects("b.wav", "the sound has 1 channel, but the input has 2", 2, 2)
rejects("b.wav", "has 2 samples from offset 0 on, but a row has 3", 3)
rejects("b.wav", "sound needs floats", 2, type="i32")

for name, source in {"no/long.wav": "a.wav", "yes/short": "b.wav"}.items():
    write(f"words/{name}", Path(source).read_bytes())
SOUNDS = "{folder: words, as: sounds}"
check(SOUNDS, [STEREO[:4].mean(1), [-1, 0.5, 0, 0]], tolerance=1e-7)
check({"folder": "words", "as": "labels"}, [0, 1], "i32")
assert "sounds are cut to the input's 4 samples" in run(copier("f32", 4), "infer", "--input", f"x={SOUNDS}").stderr
wavfile.write("words/yes/fast.wav", 16000, STEREO)
rejects(SOUNDS, "fast.wav has 16000 samples a second, but the input's other sounds have 8000", 4)
