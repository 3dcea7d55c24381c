"""Both players give the right number or an error.

A subclass gives `target`, `open(bundle, **options)` and `open_in_f16(model)`.
"""

import json
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import nnc
import numpy as np
from support import CLASSIFIER, LINE, ROOT, edited, samples, scratch

from run import read_safetensors

INPUTS = ROOT / "test/runtime/Inputs"
DATA = {"x": [[1], [2]], "i": [1, -1], "y": [[2], [4]]}
ONES = [[1], [1]]


def rows_of(count):
    x = np.random.default_rng(count).uniform(1, 2, (count, 1)).astype(np.float32)
    return {"x": x, "i": np.arange(count) % 2, "y": 2 * x}


def run_in_thread(action, *arguments, **named):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(action, *arguments, **named).result()


class Guards:
    def folder(self):
        folder = Path("bundles", f"checked_{self.target}").absolute()
        if not folder.exists():
            folder.parent.mkdir(exist_ok=True)
            subprocess.run([sys.executable, INPUTS / "checked.py", self.target, folder], check=True)
        return folder

    def checked(self, **options):
        return self.enterContext(self.open(self.folder(), **options))

    def test_untrained_weights_answer_only_if_asked(self):
        model = self.checked()
        self.assert_fails(nnc.ArgumentError, "'infer' would answer from untrained weights", model.infer, DATA)
        self.assert_fails(nnc.ArgumentError, "untrained weights", model.evaluate, DATA)
        self.assertEqual(model.call("roots", x=[[4]])["root"], 2)
        drawn = model.forward(DATA)
        self.assert_fails(nnc.ArgumentError, "untrained weights", model.run, "infer")
        self.assert_same_bits(self.checked(seed=0).infer(DATA), drawn)
        for allow in (lambda m: m.train(DATA), lambda m: m.set_dataset(DATA), lambda m: m.write("line.bias", [0])):
            allow(model := self.checked())
            model.infer(DATA)

    def test_kept_weights(self):
        folder, trained = shutil.copytree(self.folder(), scratch() / "bundle"), self.checked()
        trained.fit(DATA)
        trained.save_weights(kept := folder / "weights.safetensors")
        self.assertEqual(read_safetensors(kept)[1], {"nnc.network": trained.bundle.network})
        self.assert_same_bits(self.open(folder).infer(DATA), trained.infer(DATA))
        seeded = self.open(folder, seed=1)
        self.assert_same_bits(seeded.infer(DATA), trained.infer(DATA))
        seeded.run("init")
        self.assert_same_bits(seeded.infer(DATA), self.checked(seed=1).infer(DATA))

        other = self.open(edited(folder, lambda manifest: manifest.update(network="0123")), seed=0)
        self.assert_fails(nnc.ArgumentError, "weights.safetensors is of another network", other.infer, DATA)
        other.fit(DATA)
        self.assert_same_bits(other.infer(DATA), trained.infer(DATA))

    def test_bad_data(self):
        model = self.checked(seed=0)
        before = model.get_weights()
        past, gap = {**DATA, "i": [1, 2]}, {**DATA, "x": [[1], [np.nan]]}
        for action in (model.fit, model.train, model.evaluate, lambda data: model.call("grad", data)):
            self.assert_fails(nnc.ArgumentError, "'i' has 2 in row 1, but line 6 of the model takes it", action, past)
        for action in (model.fit, model.train):
            self.assert_fails(nnc.ArgumentError, "'x' has NaN in row 1", action, gap)
        self.assertTrue(np.isnan(model.evaluate(gap)["loss"]))
        many = rows_of(40)
        many["i"][37] = 5
        self.assert_fails(nnc.ArgumentError, "has 5 in row 37", model.evaluate, many)

        model.infer(past)
        model.write("y", DATA["y"])
        self.assert_fails(nnc.ArgumentError, "has 2 in row 1", model.run, "train")
        model.write("i", DATA["i"])
        model.write("y", [[np.inf], [0]])
        self.assert_fails(nnc.ArgumentError, "'y' has inf in row 0", model.run, "train")
        self.assert_same_bits(model.get_weights(), before)

        labels = {**samples(3), "label": [0, 2, -100]}
        self.assert_fails(nnc.ArgumentError, "a label of 2 classes", self.open(self.bundle(CLASSIFIER)).train, labels)

    def test_any_number_of_rows(self):
        model, data = self.checked(seed=0), rows_of(41)
        weights = model.get_weights()
        want = data["x"] * weights["line.weight"] + weights["line.bias"] + weights["table.weight"][data["i"]]
        np.testing.assert_allclose(model.infer(data)["o"], want, atol=1e-6)
        np.testing.assert_allclose(model.call("centre", data)["centred"], data["x"] - data["x"].mean(), atol=1e-6)
        for batch in (None, 1, 7):
            scores = model.evaluate(data, batch=batch)
            self.assertAlmostEqual(scores["worst"], np.abs(want - data["y"]).max(), 5)
            np.testing.assert_allclose(scores["loss"], np.square(want - data["y"]).mean(), rtol=1e-6)
        self.assertEqual(model.max_batch, 1)

        model.infer(rows_of(16))
        self.assert_fails(nnc.ArgumentError, "'train' takes at most 8 rows, not 9", model.train, rows_of(9))
        model.train(rows_of(8))
        self.assertEqual(model.max_batch, 16)

    def test_an_interrupted_chunk_leaves_no_trace(self):
        model = self.checked()
        with mock.patch.object(model._player, "run", side_effect=KeyboardInterrupt):
            self.assertRaises(KeyboardInterrupt, model.call, "centre", rows_of(40))
        np.testing.assert_array_equal(model.call("centre", x=[[1], [3]])["centred"], [[-1], [1]])

    def test_a_bundle_without_chunks_is_never_averaged(self):
        def drop_chunks(manifest):
            for entry in manifest["variants"][0]["entries"].values():
                entry.pop("chunk_passes", None)

        model, data = self.open(edited(self.folder(), drop_chunks), seed=0), rows_of(16)
        self.assertEqual(model.evaluate(data, batch=3), self.checked(seed=0).evaluate(data))
        self.assert_fails(nnc.ArgumentError, "compile the model again", model.evaluate, rows_of(17))

    def test_rates_and_losses(self):
        model = self.checked()
        self.assertNotIn("nnc/check_rate", model.entries)
        self.assert_fails(nnc.ArgumentError, "negative or not finite at step 101", model.fit, DATA, steps=300)
        self.assertEqual(model.read("step"), 0)
        self.assertLess(model.fit(steps=100).loss, 0.1)
        model.run("fit", 5)
        self.assert_fails(nnc.ArgumentError, "at step 101", model.wait)
        model.wait()

        model = self.checked()
        self.assert_fails(
            nnc.DivergedError, "at step 50 with a loss of", model.fit, {**DATA, "x": [[1e3], [2e3]]}, steps=50
        )
        model.run("fit")
        self.assert_fails(nnc.DivergedError, "at step 51", model.read, "step")

    def test_a_schedule_has_the_length_of_the_run(self):
        bundle, data = self.bundle(LINE), {"x": DATA["x"], "y": DATA["y"]}
        whole, parts = self.open(bundle), self.open(bundle)
        self.assertLess(whole.fit(data, steps=300).loss, 0.01)
        parts.write("steps", 300)
        for _ in range(3):
            parts.fit(data, steps=100)
        self.assert_same_bits(parts.get_weights(), whole.get_weights())

    def test_overflow(self):
        model, x = self.checked(), np.ones((40, 1))
        x[33] = -1
        self.assert_fails(nnc.NotFiniteError, "the output 'root' is NaN in row 33", model.call, "roots", x=x)
        self.assertTrue(np.isnan(model.call("roots", x=[[np.nan]])["root"]))
        model.write("x", [[4], [-1]])
        model.run("roots")
        self.assert_fails(nnc.NotFiniteError, "NaN in row 1", model.read, "root")

    def test_hidden_overflow(self):
        model, x = self.enterContext(self.open_in_f16(INPUTS / "hidden.yaml")), np.ones((5, 16))
        x[3] = 70000
        self.assert_fails(nnc.NotFiniteError, "a matmul of 'infer' is not finite in row 3", model.infer, x=x)
        self.assert_fails(nnc.NotFiniteError, "in row 3", model.evaluate, {"x": x, "y": np.ones((5, 1))}, batch=2)
        self.assertEqual(model.infer(x=x[:3])["positive"].tolist(), [1, 1, 1])
        model.write("x", x)
        model.run("infer")
        self.assert_fails(nnc.NotFiniteError, "in row 3", model.read, "positive")
        x[0] = np.nan
        self.assertEqual(model.infer(x=x)["positive"][1], 1)

    def test_backward_needs_its_forward(self):
        model, other = self.checked(seed=0), {**DATA, "x": [[5], [6]]}

        def slope():
            return model.backward(o=ONES)["line.weight.grad"].item()

        model.forward(DATA)
        model.infer(rows_of(5))
        run_in_thread(model.forward, other)
        self.assertEqual([slope(), slope()], [3, 3])
        for change in (model.update, lambda: model.train(DATA), lambda: model.write("line.bias", [1])):
            model.forward(DATA)
            change()
            self.assert_fails(nnc.ArgumentError, "since the parameters were changed", slope)

        model.forward(DATA)
        model.forward(other)
        self.assertEqual(slope(), 11)
        self.assert_fails(nnc.ArgumentError, "two calls of forward()", slope)
        self.assertRaises(nnc.ArgumentError, model.forward, x=[[1]])
        self.assert_fails(nnc.ArgumentError, "needs a forward()", slope)

        model.write("x", DATA["x"])
        model.run("forward")
        model.write("x", other["x"])
        self.assert_fails(nnc.ArgumentError, "since the input 'x' was changed", model.run, "backward")
        model.write("x", DATA["x"])
        model.run("backward")
        self.assertEqual(model.read("line.weight.grad"), 3)
        run_in_thread(model.call, "grad", other)
        self.assert_fails(nnc.ArgumentError, "another thread has replaced", model.update)

    def test_backward_has_the_draws_of_its_own_thread(self):
        alone, shared = (self.open(self.bundle(CLASSIFIER)) for _ in range(2))
        data, ones = samples(8), np.ones((8, 2))
        alone.forward(data)
        shared.forward(data)
        run_in_thread(shared.forward, data)
        self.assert_same_bits(shared.backward(logits=ones), alone.backward(logits=ones))

    def test_threads_get_their_own_answers(self):
        model, start = self.checked(), threading.Barrier(2)
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1e-6)

        def ask(value):
            start.wait()
            return {round(float(model.call("roots", x=[[value**2]] * value)["root"].sum())) for _ in range(200)}

        with ThreadPoolExecutor(2) as pool:
            self.assertEqual(list(pool.map(ask, (2, 3))), [{4}, {9}])

    def test_an_open_bundle_needs_no_files(self):
        folder = shutil.copytree(self.folder(), scratch() / "bundle")
        bundle = nnc.Bundle(folder)
        model = self.open(bundle, seed=0)
        shutil.rmtree(folder)
        want = self.checked(seed=0).infer(DATA)
        self.assert_same_bits(model.infer(DATA), want)
        self.assert_same_bits(self.open(bundle, seed=0).infer(DATA), want)

    def test_opening_during_a_recompile(self):
        folder, read = shutil.copytree(self.folder(), scratch() / "bundle"), Path.read_bytes
        manifest = folder / "manifest.json"
        old = json.loads(manifest.read_text())
        old["variants"][0]["kernels"][0]["file"] = "replaced"
        earlier = [json.dumps(old).encode()]
        with mock.patch.object(Path, "read_bytes", lambda path: earlier.pop() if earlier else read(path)):
            self.open(folder).forward(DATA)
        self.assertEqual(earlier, [])
