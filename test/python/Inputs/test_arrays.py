"""Which arrays convert to a tensor's type and shape."""

import nnc
import numpy as np
from nnc._tensors import conform
from support import TestCase


def convert(value, type, shape=(None,)):
    return conform(value, nnc.Tensor("x", "input", type, shape))


class Conversion(TestCase):
    def test_values_that_are_kept(self):
        for value, type, want in [
            ([True, False], "f32", np.float32([1, 0])),
            ([0.1, np.inf, np.nan], "f32", np.float32([0.1, np.inf, np.nan])),
            ([2**24, -(2**40)], "f32", np.float32([2**24, -(2**40)])),
            ([65504.0, 1e-9], "f16", np.float16([65504, 0])),
            ([-(2.0**31), 2.0**31 - 1], "i32", np.int32([-(2**31), 2**31 - 1])),
            (np.uint64([0, 255]), "u8", np.uint8([0, 255])),
            (np.broadcast_to(np.float32(3), 2), "f32", np.float32([3, 3])),
            (np.float32([1, 2]).astype(">f4"), "f32", np.float32([1, 2])),
        ]:
            with self.subTest(value=value, type=type):
                got = convert(value, type)
                self.assertEqual((got.tobytes(), got.flags.c_contiguous), (want.tobytes(), True))

    def test_a_dense_array_is_not_copied(self):
        array = np.zeros((2, 3), np.float32)
        self.assertIs(convert(array, "f32", (None, 3)), array)

    def test_values_that_would_be_lost(self):
        for lost, type in [
            *[(value, "i32") for value in (0.5, np.nan, np.inf, 2**31, 2.0**31, np.float32(2**31), np.uint32(2**31))],
            *[(value, "u8") for value in (256, -1, np.int8(-1), -0.5)],
            *[(value, "f32") for value in (1e39, 2**24 + 1, 2**60 + 1, 2**63 - 1, np.uint64(2**64 - 1))],
            *[(value, "f16") for value in (65520.0, 2049, 10**6, np.int32(-(2**31)))],
        ]:
            with self.subTest(lost=lost, type=type):
                array = np.array([0, lost], np.asarray(lost).dtype)
                self.assert_fails(
                    nnc.ArgumentError, f"{type}, which cannot hold the {lost} at [1]", convert, array, type
                )

    def test_other_things(self):
        for text, value in [
            ("real numbers, not complex", [1j]),
            ("real numbers, not <U1", ["1"]),
            ("real numbers, not object", [None]),
            ("not given an array", [[1], [1, 2]]),
            ("masked", np.ma.masked_invalid([1, np.nan])),
            ("no rows", []),
            ("the input 'x' has the shape [batch], not []", 1),
            ("not [2, 1]", [[1], [2]]),
        ]:
            with self.subTest(text):
                self.assert_fails(nnc.ArgumentError, text, convert, value, "f32")
        self.assert_fails(
            nnc.ArgumentError, "[batch, 2, 3], not [1, 3, 2]", convert, np.ones((1, 3, 2)), "f32", (None, 2, 3)
        )
        self.assert_fails(nnc.ArgumentError, "shape [], not [1]", convert, [1], "f32", ())
