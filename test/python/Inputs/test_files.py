"""Reading and writing weights files."""

import errno
import json
import os
from unittest import mock

import nnc
import numpy as np
from support import XOR, TestCase, compiled, nnc_run, scratch

from run import read_safetensors, write_safetensors


def with_header(header, data=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


class Files(TestCase):
    def setUp(self):
        self.model = self.enterContext(nnc.Model(compiled(XOR, "cpu", "--variant=baseline")))
        self.path = scratch() / "wéights.safetensors"

    def test_float_types_and_metadata(self):
        weights = {name: np.float16(weight) for name, weight in self.model.get_weights().items()}
        weights["l1.bias"] = np.float64(weights["l1.bias"])
        metadata = {'a "key"': "and\nits text ☃"}
        write_safetensors(self.path, weights, metadata)
        self.model.load_weights(self.path)
        self.model.save_weights(str(self.path))
        saved, kept = read_safetensors(self.path)
        self.assert_same_bits(saved, {name: np.float32(weight) for name, weight in weights.items()})
        self.assertEqual(kept, {**metadata, "nnc.network": self.model.bundle.network})

        self.path.write_bytes(
            with_header({"l3.bias": {"dtype": "BF16", "shape": [1], "data_offsets": [0, 2]}}, b"\x20\xc0")
        )
        self.model.load_weights(self.path, partial=True)
        self.assertEqual(self.model.read("l3.bias"), -2.5)

    def test_a_checkpoint_serves_as_weights(self):
        want = nnc_run(self.model.bundle.folder, "train", "--steps", 3, "--checkpoint", self.path)[0]
        self.model.load_weights(self.path)
        self.model.save_weights(again := self.path.with_name("again"))
        self.assert_same_bits(read_safetensors(again)[0], want)
        self.assertEqual(read_safetensors(again)[1], {"nnc.network": self.model.bundle.network})

        contents = bytearray(self.path.read_bytes())
        contents[-1] ^= 1
        self.path.write_bytes(contents)
        self.assert_fails(nnc.ArgumentError, "checksum does not match", self.model.load_weights, self.path)

    def test_bad_files(self):
        good = {"dtype": "F32", "shape": [1], "data_offsets": [0, 4]}
        changes = {
            "outside the file": {"data_offsets": [4, 8]},
            "not the size of F32 [2]": {"shape": [2]},
            "l3.bias.shape[0] must be a whole number": {"shape": [-1]},
            "is too large": {"shape": [0, *[2**31 - 1] * 3], "data_offsets": [0, 0]},
            "'F8_E4M3', which is none of": {"dtype": "F8_E4M3"},
            "is int32, not a float": {"dtype": "I32"},
        }
        for text, contents in {
            "not a safetensors file": b"",
            "is cut short": with_header({"l3.bias": good})[:-1],
            "must be an object": with_header([]),
            "bad JSON": with_header(b"[" * 10**5),
            "'a' is repeated": with_header(b'{"a": 1, "a": 2}'),
            **{text: with_header({"l3.bias": good | change}, bytes(4)) for text, change in changes.items()},
        }.items():
            with self.subTest(text):
                self.path.write_bytes(contents)
                self.assert_fails(nnc.ArgumentError, text, self.model.load_weights, self.path, partial=True)

    def test_a_failed_save_leaves_the_old_file(self):
        self.path.write_bytes(b"old")
        for failure in (OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()):
            with mock.patch("os.fsync", side_effect=failure), self.assertRaises(type(failure)):
                self.model.save_weights(self.path)
            self.assertEqual(self.path.read_bytes(), b"old")
            self.assertEqual(os.listdir(self.path.parent), [self.path.name])
        self.assert_fails(
            FileNotFoundError, "gone/weights'", self.model.save_weights, self.path.parent / "gone/weights"
        )
        self.assertRaises(IsADirectoryError, self.model.save_weights, self.path.parent)

    def test_saving_keeps_links_and_permissions(self):
        self.path.touch(0o600)
        link = self.path.with_name("link")
        link.symlink_to(self.path)
        self.model.save_weights(link)
        self.assertTrue(link.is_symlink())
        self.assertEqual(self.path.stat().st_mode & 0o777, 0o600)
        self.assert_same_bits(read_safetensors(self.path)[0], self.model.get_weights())
