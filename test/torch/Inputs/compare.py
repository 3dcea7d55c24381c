"""Exports a PyTorch module, and compares nnc's values with ONNX Runtime's and its gradients with PyTorch's."""

import copy
import tempfile
import warnings
from pathlib import Path

import nnc
import nnc.torch
import numpy as np
import onnxruntime
import torch

# Of the largest element of a tensor.
VALUE_TOLERANCE = 1e-4
GRADIENT_TOLERANCE = 1e-3
NOISY_RUNS = 40
FIXED = object()


def write_onnx(module, inputs, path, axes=None, **options):
    """`inputs` are by name. Their first axes vary, and so do those of `axes`, unless that is FIXED."""
    dynamic = None if axes is FIXED else {name: {0: "batch", **(axes or {}).get(name, {})} for name in inputs}
    key = "dynamic_shapes" if options.get("dynamo", True) else "dynamic_axes"
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module, (), path, kwargs=inputs, input_names=list(inputs), verbose=False, **{key: dynamic}, **options
        )
    return path


def assert_near(found, wanted, name):
    assert found.shape == wanted.shape, f"{name} has the shape {found.shape}, not {wanted.shape}"
    error, scale = np.abs(found - wanted).max(), np.abs(wanted).max()
    assert error <= VALUE_TOLERANCE * scale, f"{name} is off by {error:.3g}, at a scale of {scale:.3g}"


def check_values(path, batches):
    session = onnxruntime.InferenceSession(path)
    model = nnc.Model(path, target="cpu")
    for inputs in batches:
        arrays = {each.name: inputs[each.name].numpy() for each in session.get_inputs()}
        found = model.infer(arrays)
        for output, wanted in zip(session.get_outputs(), session.run(None, arrays)):
            assert_near(found[output.name], wanted, output.name)


def gradients_of(module, inputs):
    """Of a random projection of the outputs."""
    outputs = module(**inputs)
    generator = torch.Generator().manual_seed(1)
    outputs = [outputs] if isinstance(outputs, torch.Tensor) else outputs
    module.zero_grad()
    sum((each * torch.randn(each.shape, generator=generator)).sum() for each in outputs).backward()
    return {name: each.grad for name, each in module.named_parameters(remove_duplicate=False) if each.grad is not None}


def check_gradients(module, path, batches):
    """The reference is in f64. Rounding flips some of a large network's kinks, so an element may also be off by twice
    as much as PyTorch's own f32 is there, when the inputs move by a few units in the last place."""
    layer, exact = nnc.torch.Module(path).eval(), copy.deepcopy(module).double()
    for inputs in batches:
        found, wanted = gradients_of(layer, inputs), gradients_of(exact, with_floats(inputs, torch.Tensor.double))
        # Tied weights are in the file under one of their names.
        assert {id(wanted[name]) for name in found} == set(map(id, wanted.values())), wanted.keys() - found.keys()
        # Some gradients are zero but for rounding, as that of the keys' bias is.
        least = 1e-3 * np.median([each.abs().max() for each in wanted.values()])
        assert all(each.isfinite().all() for each in found.values())
        excess = {
            name: (each - wanted[name]).abs() - GRADIENT_TOLERANCE * max(wanted[name].abs().max(), least)
            for name, each in found.items()
        }
        for _ in range(NOISY_RUNS):
            if not (excess := {name: each for name, each in excess.items() if each.max() > 0}):
                break
            noisy = gradients_of(module, with_floats(inputs, lambda x: x * (1 + 1e-6 * torch.randn_like(x))))
            excess = {
                name: each.where(each > 2 * (noisy[name] - wanted[name]).abs(), 0) for name, each in excess.items()
            }
        assert not excess, {
            name: f"{each.max():.3g} of {wanted[name].abs().max():.3g}" for name, each in excess.items()
        }


def with_floats(inputs, change):
    return {name: change(x) if x.is_floating_point() else x for name, x in inputs.items()}


def check(module, example, others=(), axes=None, **options):
    """The values are those of the file as the exporter writes it by default, and the gradients of one that keeps its names."""
    module.eval()
    whole = {"optimize": False} if options.get("dynamo", True) else {"do_constant_folding": False}
    with tempfile.TemporaryDirectory() as folder:
        check_values(write_onnx(module, example, Path(folder, "usual.onnx"), axes, **options), [example, *others])
        path = write_onnx(module, example, Path(folder, "whole.onnx"), axes, **(options | whole))
        check_gradients(module, path, [example, *others])
