"""Models that the package compiles, and its cache of them."""

import os
from unittest import mock

import nnc
import numpy as np
from support import TestCase, scratch

TEXT = "constants: {gain: 2}\ninputs: {x: [batch, 1]}\nmodel: [y = gain * x + %d]\n"


class Compiling(TestCase):
    def setUp(self):
        self.folder = scratch()
        self.cache, self.path = self.folder / "cache", self.folder / "a model #1.yaml"
        self.enterContext(mock.patch.dict(os.environ, NNC_MODEL_CACHE=str(self.cache)))

    def value_of(self, model, **options):
        return nnc.Model(model, target="cpu", **options).infer(x=[[1]])["y"].item()

    def test_fit_standardizes_by_the_first_data(self):
        self.path.write_text(
            "inputs: {x: [batch, 2]}\nmodel: [z = standardize(x), 'y = linear(z, 1)']\noutputs: [z]\n"
            "train: {loss: mean(y * y), optimizer: sgd}"
        )
        model, x = nnc.Model(self.path, target="cpu"), np.array([[1, 100], [2, 300], [6, 800]], "f4")
        with mock.patch("nnc._model._BYTES_TO_MEASURE", 1):  # A row at a time.
            model.fit({"x": x}, steps=1)
        model.fit({"x": x * 2}, steps=1)
        np.testing.assert_allclose(model.infer(x=x)["z"], (x - x.mean(0)) / x.std(0), atol=1e-6)

    def test_cache_follows_the_file(self):
        self.path.write_text(TEXT % 1)
        self.assertEqual(self.value_of(self.path), 3)
        with mock.patch("nnc._cache.run_compiler", side_effect=AssertionError):
            self.assertEqual(self.value_of(self.path), 3)
        self.assertEqual(self.value_of(self.path, defines={"gain": 5}), 6)
        before = self.path.stat()
        self.path.write_text(TEXT % 7)
        os.utime(self.path, ns=(before.st_atime_ns, before.st_mtime_ns))
        self.assertEqual(self.value_of(self.path), 9)

    def test_damaged_or_unwritable_cache(self):
        self.path.write_text(TEXT % 1)
        self.value_of(self.path)
        next(self.cache.glob("*/bundle/manifest.json")).write_text("{")
        self.assertEqual(self.value_of(self.path), 3)
        os.environ["NNC_MODEL_CACHE"] = str(self.path / "below a file")
        self.assertEqual(self.value_of(self.path), 3)

    def test_dict_on_the_best_device(self):
        model = nnc.Model({"inputs": {"x": ("batch", np.int64(1))}, "model": ["y = x * 1e-3"]})
        self.assertEqual(model.infer(x=[[1]])["y"], np.float32(1e-3))

    def test_errors_name_the_place(self):
        self.path.write_text(TEXT.replace("* x", "* z") % 1)
        self.assert_fails(nnc.CompileError, "#1.yaml:3:20: error", nnc.Model, self.path, target="cpu")
        self.assertEqual(list(self.cache.iterdir()), [])
