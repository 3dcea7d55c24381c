"""Makes a bundle of a PyTorch module, by way of ONNX."""

from __future__ import annotations

import contextlib
import inspect
import os
import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch.nn import functional

from .._bundle import Bundle
from .._compiler import compile
from .._errors import ArgumentError
from ._optimizers import describe_optimizer

Loss = str | Callable[..., torch.Tensor]
Axes = Mapping[str, Mapping[int, str]]

_TARGET = "target"
_LOSSES: dict[str, tuple[Any, Any]] = {
    "mse": (functional.mse_loss, torch.nn.MSELoss),
    "l1": (functional.l1_loss, torch.nn.L1Loss),
    "cross_entropy": (functional.cross_entropy, torch.nn.CrossEntropyLoss),
}
_TAKE_LABELS = (functional.cross_entropy, functional.nll_loss, torch.nn.CrossEntropyLoss, torch.nn.NLLLoss)
_TYPES = {torch.float16: "f16", torch.uint8: "u8", torch.bool: "u8"}


def export(
    module: torch.nn.Module,
    example_inputs: torch.Tensor | Sequence[torch.Tensor] | Mapping[str, torch.Tensor],
    *,
    loss: Loss | None = None,
    optimizer: Any = "adam",
    target: str = "vulkan",
    path: str | os.PathLike[str] = "bundle",
    example_target: torch.Tensor | None = None,
    sizes: Axes | None = None,
    precision: str = "f32",
    train: Mapping[str, Any] | None = None,
    data: Mapping[str, Any] | None = None,
    entries: Sequence[str] = (),
) -> Bundle:
    """Compiles the module, with its weights and their names. With a `loss`, the bundle also trains.

    The inputs are named as the arguments of `forward`, the loss's other input is `target`, and the result is `output`,
    or `output0` and so on. First axes are the batch, and `sizes` names other axes that vary, as {"ids": {1: "length"}}.
    `precision`, `train` and `data` are as in a model file.
    """
    inputs = _name_inputs(module, example_inputs)
    axes = {name: {0: "batch", **(sizes or {}).get(name, {})} if x.ndim else {} for name, x in inputs.items()}
    if unknown := (sizes or {}).keys() - {*inputs, _TARGET}:
        raise ArgumentError(f"sizes names {unknown.pop()!r}, which is no input")
    with tempfile.TemporaryDirectory(prefix="nnc-export-") as folder, _exportable(module, bool(loss)) as tracks:
        file = Path(folder, "module.onnx")
        graph = _write_onnx(module, inputs, axes, file)
        outputs = ["output"] if len(graph.output) == 1 else [f"output{i}" for i in range(len(graph.output))]
        arguments = [each.name for each in graph.input]
        model: dict[str, Any] = {
            "name": type(module).__name__,
            "precision": precision,
            "imports": {"module": {"file": file, "prefix": False, "update_statistics": tracks}},
            "model": [f"{', '.join(outputs)} = module({', '.join(arguments)})"],
        }
        if loss:
            result, axes["output"] = _example_of(graph.output[0], inputs, axes)
            inputs[_TARGET], axes[_TARGET] = _find_target(loss, example_target, result, axes["output"])
            axes[_TARGET].update((sizes or {}).get(_TARGET, {}))
            expression = _name_loss(loss, result)
            if expression is None:
                pair = {"output": result, _TARGET: inputs[_TARGET]}
                _write_onnx(_Criterion(loss), pair, axes, Path(folder, "loss.onnx"))
                model["imports"]["criterion"] = {"file": Path(folder, "loss.onnx"), "prefix": False}
            expression = "criterion" if expression is None else expression
            used = {name for node in graph.node for name in node.input}
            parameters = {name: each for name, each in module.named_parameters(remove_duplicate=False) if name in used}
            model["train"] = {
                "loss": f"{expression}({outputs[0]}, {_TARGET})" if expression.isidentifier() else expression,
                **{key: value for key, value in describe_optimizer(optimizer, parameters).items() if value},
                **(train or {}),
            }
        model["inputs"] = {name: _describe_input(x, axes[name]) for name, x in inputs.items()}
        model["sizes"] = {size: x.shape[axis] for name, x in inputs.items() for axis, size in axes[name].items()}
        model["sizes"]["batch"] = (train or {}).get("batch", model["sizes"].get("batch", 1))
        return compile(
            {**model, **({"data": data} if data else {})}, target, path, entries=entries or ["infer"] * (not loss)
        )


class _Criterion(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, loss: Any) -> None:
        super().__init__()
        self.criterion = loss
        self.training = False

    def forward(self, output: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        return self.criterion(output, target)


def _name_inputs(module: torch.nn.Module, examples: Any) -> dict[str, torch.Tensor]:
    if not isinstance(examples, Mapping):
        values = [examples] if isinstance(examples, torch.Tensor) else list(examples)
        arguments = inspect.signature(module.forward).parameters.values()
        names = [each.name for each in arguments if each.kind == each.POSITIONAL_OR_KEYWORD]
        if len(values) > len(names):
            raise ArgumentError(f"forward() names {len(names)} arguments, but there are {len(values)} examples")
        examples = dict(zip(names, values))
    if not examples or not all(isinstance(each, torch.Tensor) for each in examples.values()):
        raise ArgumentError("the example inputs must be tensors")
    if _TARGET in examples:
        raise ArgumentError(f"{_TARGET!r} is the name of the loss's input; call the module's argument otherwise")
    return dict(examples)


@contextlib.contextmanager
def _exportable(module: torch.nn.Module, trains: bool) -> Iterator[bool]:
    """Gives whether batch norms are to track their statistics. The exporter keeps them whole only in eval mode."""
    modes = {each: each.training for each in module.modules()}
    norms = [
        each for each in modes if isinstance(each, torch.nn.modules.batchnorm._BatchNorm) and each.track_running_stats
    ]
    tracking = {modes[each] for each in norms if trains}
    if len(tracking) > 1 or any(each.momentum is None for each in norms if True in tracking):
        raise ArgumentError("the batch norms must all be in training mode, with a momentum, or all in eval mode")
    try:
        for each in norms if trains else modes:
            each.training = False
        yield True in tracking
    finally:
        for each, was_training in modes.items():
            each.training = was_training


def _write_onnx(module: torch.nn.Module, inputs: Mapping[str, torch.Tensor], axes: Axes, file: Path) -> Any:
    # PyTorch takes a size of 1 for a constant.
    examples = {name: torch.cat([x, x]) if x.shape[:1] == (1,) else x.clone() for name, x in inputs.items()}
    shapes = {name: dict(axes[name]) for name in inputs}
    # Either exporter's optimizer would fold batch norms into convolutions, and lose their names.
    options: dict[str, Any] = {"dynamic_shapes": shapes, "optimize": False}
    if any(isinstance(each, torch.nn.RNNBase) for each in module.modules()):
        # Where a size varies, only the older exporter keeps a recurrence in one node. It goes by position.
        order = [name for name in inspect.signature(module.forward).parameters if name in inputs]
        options = {"dynamo": False, "dynamic_axes": shapes, "input_names": order, "do_constant_folding": False}
        options["training"] = torch.onnx.TrainingMode.PRESERVE
    with warnings.catch_warnings():
        # All are as intended here.
        warnings.filterwarnings(
            "ignore", "Exporting a model (while|to ONNX with a batch)|# The axis|You are using the legacy"
        )
        torch.onnx.export(module, (), file, kwargs=examples, verbose=False, **options)
    import onnx  # Module does without it.

    return onnx.load(file, load_external_data=False).graph


def _example_of(value: Any, inputs: Mapping[str, torch.Tensor], axes: Axes) -> tuple[torch.Tensor, dict[int, str]]:
    """A tensor like a value of the graph, and the names of its axes that vary."""
    known = {size: inputs[name].shape[axis] for name in inputs for axis, size in axes[name].items()}
    shape = value.type.tensor_type.shape.dim
    named = {axis: size.dim_param for axis, size in enumerate(shape) if not size.HasField("dim_value")}
    # One that follows from the others is a size of its own.
    named = {axis: size if size in known else f"output_size{axis}" if axis else "batch" for axis, size in named.items()}
    return torch.zeros([size.dim_value or known.get(named[axis], 2) for axis, size in enumerate(shape)]), named


def _find_target(
    loss: Loss, example: torch.Tensor | None, output: torch.Tensor, axes: Mapping[int, str]
) -> tuple[torch.Tensor, dict[int, str]]:
    """Without an example, it is labels for a loss of classes, and else like the output."""
    takes_labels = (
        "cross_entropy" in loss if isinstance(loss, str) else loss in _TAKE_LABELS or type(loss) in _TAKE_LABELS
    )
    if (example.ndim < output.ndim) if example is not None else takes_labels:
        classes = output.ndim - 1 if isinstance(loss, str) else 1
        axes = {axis - (axis > classes): size for axis, size in axes.items() if axis != classes}
        output = output.select(classes, 0).long()
    target = output if example is None else example
    return target, {axis: size for axis, size in axes.items() if axis < target.ndim}


def _name_loss(loss: Loss, output: torch.Tensor) -> str | None:
    """As the model language has it, which also checks the labels; None if it must be exported."""
    if isinstance(loss, str):
        return loss
    for name, (function, kind) in _LOSSES.items():
        default = kind()
        settings = ("reduction", "weight", "ignore_index", "label_smoothing")
        is_plain = type(loss) is kind and all(
            repr(getattr(loss, key, 0)) == repr(getattr(default, key, 0)) for key in settings
        )
        if (loss is function or is_plain) and (name != "cross_entropy" or output.ndim == 2):
            return name
    return None


def _describe_input(example: torch.Tensor, axes: Mapping[int, str]) -> dict[str, Any]:
    shape = [axes.get(axis, size) for axis, size in enumerate(example.shape)]
    return {"shape": shape, "type": _TYPES.get(example.dtype, "f32" if example.is_floating_point() else "i32")}
