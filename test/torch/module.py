"""nnc.torch.Module against the same networks in PyTorch, in f64. DEVICE=cuda runs it on a GPU.

RUN: env NNC_MODEL_CACHE=%t %torch %s
"""

import copy
import io
import os
import unittest

import nnc
import nnc.torch
import torch
from torch.func import functional_call
from torch.nn import functional

DEVICE = torch.device(os.environ.get("DEVICE", "cpu"))
FIELD = {
    "inputs": {"p": ["batch", 3]},
    "model": ["first = linear(p, 16)", "second = linear(sin(first), 16)", "distance = linear(tanh(second), 1)"],
}
NORMED = {
    "inputs": {"x": ["batch", 4]},
    "model": ["a = linear(x, 6, bias=false)", "norm = batch_norm(a)", "y = tanh(norm)"],
}
TEXT = {
    "sizes": {"length": 8},
    "inputs": {"ids": {"shape": ["batch", "length"], "type": "i32"}},
    "model": ["table = embedding(ids, 11, 4)", "total = sum(table, axis=1)", "best = argmax(total, axis=1)"],
    "outputs": ["total", "best"],
}


def field(weights, p):
    def linear(name, x):
        return functional.linear(x, weights[f"{name}.weight"], weights[f"{name}.bias"])

    return linear("distance", linear("second", linear("first", p).sin()).tanh())


def points(rows):
    return torch.randn(rows, 3, device=DEVICE)


def eikonal(network, p):
    p = p.detach().requires_grad_()
    distance = network(p)
    [normal] = torch.autograd.grad(distance.sum(), p, create_graph=True)
    return (normal.norm(dim=1) - 1).square().mean() + distance.square().mean()


class Test(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)
        self.layer = nnc.torch.Module(FIELD).to(DEVICE)

    def assert_near(self, found, wanted):
        torch.testing.assert_close(
            found.double(), wanted.double(), rtol=0, atol=2e-5 * float(wanted.detach().abs().max())
        )

    def check(self, loss_of, *inputs, layer=None, network=None):
        """The loss and its gradients, by `layer` or a `network` made of it, against the twin's."""
        layer = layer or self.layer
        twin = {name: each.detach().double().requires_grad_() for name, each in layer.named_parameters()}
        layer.zero_grad()
        found, wanted = (
            loss_of(layer if network is None else network, *inputs),
            loss_of(lambda p: field(twin, p.double()), *inputs),
        )
        found.backward()
        wanted.backward()
        self.assert_near(found, wanted)
        for name, each in layer.named_parameters():
            if each.requires_grad:
                self.assert_near(each.grad, twin[name].grad)

    def check_plainly(self, rows=9, **which):
        self.check(lambda f, p: f(p).square().sum(), points(rows), **which)

    def test_parameters_are_ordinary(self):
        self.assertEqual({type(each) for each in self.layer.parameters()}, {torch.nn.Parameter})
        optimizer = torch.optim.Adam(self.layer.parameters(), 0.05)
        for rows in (1, 33, 1000):
            self.check_plainly(rows)
            optimizer.step()
        self.layer.first.weight.data = torch.randn(3, 16, device=DEVICE).t()
        self.check_plainly()

    def test_several_calls_before_backward(self):
        self.check(lambda f, p, q: (f(p).sum() * f(q).square().sum()) + f(f(p) * p).sum(), points(5), points(70))

    def test_weights_that_change_before_backward(self):
        loss = self.layer(points(4)).sum()
        with torch.no_grad():
            self.layer.second.weight.zero_()
        self.assertRaisesRegex(RuntimeError, "inplace", loss.backward)

    def test_double_backward(self):
        self.check(eikonal, points(37))

    def test_finite_differences(self):
        names, values = zip(*self.layer.named_parameters())

        def network(p, *weights):
            return functional_call(self.layer, dict(zip(names, (each.float() for each in weights))), p.float()).double()

        arguments = [each.detach().double().requires_grad_() for each in (points(2), *values)]
        for check in (torch.autograd.gradcheck, torch.autograd.gradgradcheck):
            self.assertTrue(
                check(network, arguments, eps=1e-2, atol=1e-4, rtol=1e-2, fast_mode=True, check_undefined_grad=False)
            )

    def test_frozen_in_part(self):
        self.layer.second.requires_grad_(False)
        self.check_plainly()
        self.assertIsNone(self.layer.second.weight.grad)

    def test_autocast(self):
        def network(p):
            with torch.autocast(DEVICE.type, torch.bfloat16):
                return self.layer(p)

        self.check(lambda f, p: f(p).square().sum(), points(9).bfloat16(), network=network)

    def test_strides_and_no_rows(self):
        self.check(lambda f, p: f(p).sum(), torch.randn(3, 20, device=DEVICE).t()[1::2])
        self.assertEqual(self.layer(points(0)).shape, (0, 1))

    def test_compile(self):
        network = torch.compile(self.layer, fullgraph=True)
        for rows in (9, 20, 31):
            self.check_plainly(rows, network=network)

    def test_deepcopy_and_pickle(self):
        file = io.BytesIO()
        torch.save(self.layer, file)
        file.seek(0)
        p = points(4)
        before = self.layer(p)
        for other in (copy.deepcopy(self.layer), torch.load(file, weights_only=False)):
            self.assertTrue(torch.equal(other(p), before))
            with torch.no_grad():
                other.first.bias += 1
            self.check_plainly(layer=other)
            self.assertTrue(torch.equal(self.layer(p), before))

    def test_state_dict(self):
        other, p = nnc.torch.Module(FIELD).to(DEVICE), points(4)
        self.assertFalse(torch.equal(other(p), self.layer(p)))
        other.load_state_dict(self.layer.state_dict())
        self.assertTrue(torch.equal(other(p), self.layer(p)))

    def test_running_statistics(self):
        layer = nnc.torch.Module(NORMED).to(DEVICE)
        twin = torch.nn.Sequential(torch.nn.Linear(4, 6, bias=False), torch.nn.BatchNorm1d(6), torch.nn.Tanh()).to(
            DEVICE
        )
        twin[0].load_state_dict(layer.a.state_dict())
        x, y = torch.randn(2, 12, 4, device=DEVICE)
        for each in (layer, twin):
            (each(x) * each(y + 1)).sum().backward()
        self.assert_near(layer.a.weight.grad, twin[0].weight.grad)
        self.assert_near(layer.norm.running_var, twin[1].running_var)
        self.assert_near(layer.eval()(x), twin.eval()(x))

    def test_dropout_keeps_each_calls_mask(self):
        layer = nnc.torch.Module({"inputs": {"x": ["batch", 64]}, "model": ["y = dropout(x, 0.5)"]})
        x, y = (torch.ones(4, 64, device=DEVICE, requires_grad=True) for _ in range(2))
        first, second = layer(x), layer(y)
        (first + second).sum().backward()
        self.assertFalse(torch.equal(first, second))
        self.assertTrue(torch.equal(x.grad, first) and torch.equal(y.grad, second))
        self.assertTrue(torch.equal(layer.eval()(x), x))

    def test_sizes_integers_and_several_outputs(self):
        layer = nnc.torch.Module(TEXT).to(DEVICE)
        batches = [torch.randint(11, shape, device=DEVICE) for shape in [(3, 5), (2, 40)]]
        results = [layer(ids=ids) for ids in batches]
        sum(total.square().sum() for total, _ in results).backward()
        table = layer.table.weight.detach().requires_grad_()
        sum(table[ids].sum(1).square().sum() for ids in batches).backward()
        self.assert_near(layer.table.weight.grad, table.grad)
        self.assertEqual(results[1][1].tolist(), results[1][0].argmax(1).tolist())

    def test_bad_inputs(self):
        self.assertRaisesRegex(
            nnc.ArgumentError, r"'p' has the shape \[4, 3\], not \[4, 2\]", self.layer, points(4)[:, :2]
        )
        self.assertRaisesRegex(nnc.ArgumentError, "needs a tensor for 'p'", self.layer)
        self.assertRaisesRegex(nnc.CompileError, "lineer", nnc.torch.Module, {**FIELD, "model": ["y = lineer(p, 1)"]})

    def test_model_takes_and_gives_dlpack(self):
        model, p = nnc.Model(FIELD, target=DEVICE.type, seed=0), points(5)
        model.set_weights(dict(self.layer.named_parameters()))
        self.assert_near(torch.from_dlpack(model.infer(p=p)["distance"]).to(DEVICE), self.layer(p))


class CudaTest(unittest.TestCase):
    def test_graph(self):
        layer, p = nnc.torch.Module(FIELD).cuda(), points(300)
        graphed = torch.cuda.make_graphed_callables(copy.deepcopy(layer), (p.clone(),))
        for _ in range(3):
            p = points(300)
            for each in (layer, graphed):
                each.zero_grad()
                each(p).square().sum().backward()
                with torch.no_grad():
                    each.first.weight -= 1e-3 * each.first.weight.grad
            torch.testing.assert_close(graphed.state_dict(), layer.state_dict(), rtol=0, atol=0)

    def test_current_stream_without_a_wait(self):
        layer, p, stream = nnc.torch.Module(FIELD).cuda(), points(300), torch.cuda.Stream()
        wanted = layer(p + 1)
        wanted.sum().backward()
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            torch.cuda._sleep(1 << 30)
            found = layer(p + 1)
            found.sum().backward()
            self.assertFalse(stream.query())
        stream.synchronize()
        self.assertTrue(torch.equal(found, wanted))


unittest.main(defaultTest=["Test", "CudaTest"] if DEVICE.type == "cuda" else "Test")
