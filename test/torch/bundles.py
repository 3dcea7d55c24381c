"""nnc.torch.export gives bundles that train as PyTorch does, and PyTorch's files load as weights.

RUN: %torch %s
"""

import os
import pickle
import subprocess
import tempfile
import unittest
from pathlib import Path

import nnc
import nnc.torch
import numpy as np
import torch
from torch import nn
from torch.nn import functional


def classifier():
    torch.manual_seed(0)
    layers = [
        nn.Conv2d(2, 4, 3, bias=False),
        nn.BatchNorm2d(4, momentum=0.3),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(36, 3),
    ]
    return nn.Sequential(*layers)


class Scratch(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))


class Export(Scratch):
    def check(self, module, x, target, loss, optimizer, **options):
        bundle = nnc.torch.export(module, x, loss=loss, optimizer=optimizer, target="cpu", path=self.folder, **options)
        model = nnc.Model(bundle)
        for rows in (len(x), 3, len(x)):
            optimizer.zero_grad()
            wanted = loss(module(x[:rows]), target[:rows])
            wanted.backward()
            optimizer.step()
            self.assertAlmostEqual(model.train(input=x[:rows], target=target[:rows]), wanted.item(), 5)
        weights = {name: each for name, each in module.state_dict().items() if "num_batches" not in name}
        torch.testing.assert_close(
            {name: torch.from_numpy(each) for name, each in model.get_weights().items()}, weights
        )
        torch.testing.assert_close(torch.from_numpy(model.infer(input=x)["output"]), module.eval()(x))

    def test_batch_norm_and_groups(self):
        module = classifier()
        module[1].bias.requires_grad = False
        groups = [
            {"params": module[:2].parameters(), "lr": 0.02},
            {"params": module[4].parameters(), "weight_decay": 0.1},
        ]
        optimizer = torch.optim.SGD(groups, 0.1, momentum=0.9)
        self.check(module, torch.randn(8, 2, 5, 5), torch.randint(3, (8,)), nn.CrossEntropyLoss(), optimizer)

    def test_own_loss(self):
        torch.manual_seed(0)
        module = nn.Sequential(nn.Linear(3, 8), nn.Tanh(), nn.Linear(8, 2))

        def loss(output, target):
            return functional.smooth_l1_loss(output, target) + output.square().mean().sqrt()

        self.check(module, torch.randn(8, 3), torch.randn(8, 2), loss, torch.optim.AdamW(module.parameters(), 0.01))

    def test_recurrence_stays_a_loop(self):
        class Forecaster(nn.Module):
            def __init__(self):
                super().__init__()
                self.rnn, self.out = nn.LSTM(2, 8, batch_first=True), nn.Linear(8, 1)

            def forward(self, input):
                return self.out(self.rnn(input)[0][:, -1])

        module, x, sizes = Forecaster(), torch.randn(8, 30, 2), {"input": {1: "length"}}
        self.check(module, x, torch.randn(8, 1), nn.MSELoss(), torch.optim.SGD(module.parameters(), 0.1), sizes=sizes)
        self.assertEqual(nnc.Model(self.folder).infer(input=x[:, :7])["output"].shape, (8, 1))

    def test_inference_at_any_size(self):
        module, x = nn.Conv1d(2, 3, 3), torch.randn(3, 2, 17)
        bundle = nnc.torch.export(
            module, torch.randn(1, 2, 9), target="cpu", path=self.folder, sizes={"input": {2: "length"}}
        )
        torch.testing.assert_close(torch.from_numpy(nnc.Model(bundle).infer(input=x)["output"]), module(x))

    def test_refusals(self):
        module, x = nn.Linear(2, 2), torch.ones(2, 2)
        for optimizer, text in [
            (torch.optim.Adagrad, "but not Adagrad"),
            (torch.optim.Adam(module.parameters(), amsgrad=True), "no amsgrad"),
        ]:
            with self.assertRaisesRegex(nnc.ArgumentError, text):
                nnc.torch.export(module, x, loss="mse", optimizer=optimizer, path=self.folder)


class Mischief:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


class Files(Scratch):
    """Each file goes through the reader of nnc-run, and through that of the Python package."""

    def setUp(self):
        super().setUp()
        self.bundle = nnc.compile(
            {"inputs": {"x": ["batch", 3]}, "model": ["fc = linear(x, 2)"]}, "cpu", self.folder / "bundle"
        )
        self.weights = nn.ModuleDict({"fc": nn.Linear(3, 2)}).state_dict()
        self.path = self.folder / "weights.pt"

    def run_with(self, *flags):
        command = ["nnc-run", self.bundle.folder, "infer", "--input", "x=[[1, 2, 3]]", "--weights", self.path, *flags]
        return subprocess.run([*command, "--save", self.folder / "fc.npy"], capture_output=True, text=True)

    def assert_loads(self, ignore_extra=False):
        wanted = functional.linear(
            torch.tensor([[1.0, 2, 3]]), *(self.weights[f"fc.{name}"].float() for name in ("weight", "bias"))
        )
        model = nnc.Model(self.bundle)
        model.load_weights(self.path, ignore_extra=ignore_extra)
        done = self.run_with(*["--ignore-extra"] * ignore_extra)
        self.assertEqual(done.returncode, 0, done.stderr)
        for found in (model.infer(x=[[1, 2, 3]])["fc"], np.load(self.folder / "fc.npy")):
            torch.testing.assert_close(torch.from_numpy(found), wanted)

    def assert_refused(self, text, ignore_extra=False):
        self.assertRaisesRegex(
            nnc.ArgumentError, text, nnc.Model(self.bundle).load_weights, self.path, ignore_extra=ignore_extra
        )
        done = self.run_with(*["--ignore-extra"] * ignore_extra)
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, text)

    def test_types_strides_and_protocols(self):
        for dtype, protocol in [(torch.float32, 2), (torch.bfloat16, 4), (torch.float16, 5), (torch.float64, 2)]:
            shared = torch.randn(4, 3).to(dtype)
            self.weights = {"fc.weight": shared[1:, 1:].t(), "fc.bias": nn.Parameter(shared[::2, 0], False)}
            torch.save(self.weights, self.path, pickle_protocol=protocol)
            self.assert_loads()

    def test_checkpoint_runs_no_code(self):
        torch.save({"epoch": 3, "model": self.weights, "hook": Mischief(self.folder / "made")}, self.path)
        self.assert_loads()
        self.assertFalse((self.folder / "made").exists())

    def test_npz(self):
        self.path = self.folder / "weights.npz"
        for save in (np.savez, np.savez_compressed):
            save(self.path, **self.weights)
            self.assert_loads()

    def test_extra_tensors_excuse_no_missing_ones(self):
        torch.save({**self.weights, "other": torch.ones(1)}, self.path)
        self.assert_refused("other")
        self.assert_loads(ignore_extra=True)
        torch.save({"fc.weight": self.weights["fc.weight"], "other": torch.ones(1)}, self.path)
        self.assert_refused("fc.bias", ignore_extra=True)

    def test_what_is_no_state_dict(self):
        torch.save(nn.Linear(3, 2), self.path)
        self.assert_refused("no state dict")
        torch.save({"model": self.weights, "ema": dict(self.weights)}, self.path)
        self.assert_refused("several state dicts")
        self.path.write_bytes(self.path.read_bytes()[:-100])
        self.assert_refused("weights.pt")
        torch.save(self.weights, self.path, pickle, _use_new_zipfile_serialization=False)
        self.assert_refused("before PyTorch 1.6")


unittest.main()
