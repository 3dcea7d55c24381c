"""A model as a layer of PyTorch's."""

from __future__ import annotations

from typing import Any

import torch

from .._compiler import Defines, Description, Source
from .._errors import INT32_MAX, ArgumentError, listed, whole
from ._autograd import call
from ._definition import ABSENT, CONSTANT, VARIABLE, Definition
from ._layout import WEIGHT_ROLES
from ._program import find_buffer, gather


class Module(torch.nn.Module):  # type: ignore[misc]
    """A model file, an ONNX file or a dict, whose fused kernels run on PyTorch's tensors, on the CPU or on CUDA.

    It takes the model's inputs in their order or by name, and gives its output, or a tuple of them. Its parameters
    have the model's names. They start from `seed`, or else from PyTorch's generator.
    """

    def __init__(self, model: Description, *, defines: Defines | None = None, seed: int | None = None) -> None:
        super().__init__()
        self._definition = definition = Definition.of(Source.of(model), defines or {})
        self.input_names = tuple(definition.inputs)
        self.output_names = tuple(definition.mode(True)["outputs"])
        # Plain values, which torch.compile can read.
        self._key, self._modes = definition.key, [definition.mode(False), definition.mode(True)]
        self._weight_names = [slot.tensor.name for slot in definition.weights]

        seed = int(torch.randint(INT32_MAX, (), device="cpu")) if seed is None else whole("seed", seed, 0)
        buffers = definition.start.initialize(seed)
        trained, frozen = set(definition.signature["trained"]), set(definition.signature["frozen"])
        for slot in definition.weights:
            *path, leaf = slot.tensor.name.split(".")
            owner = self
            # Not by attribute, since a step may be called as a method is.
            for name in path:
                owner = owner._modules.setdefault(name, torch.nn.Module())
            value = slot.view_of(buffers[slot.buffer]).clone()
            if slot.tensor.name in trained or slot.tensor.name in frozen:
                owner._parameters[leaf] = torch.nn.Parameter(value, requires_grad=slot.tensor.name in trained)
            else:
                owner._buffers[leaf] = value
        self._paths = [name.split(".") for name in self._weight_names]
        self._flatten()

    def forward(self, /, *inputs: torch.Tensor, **named: torch.Tensor) -> Any:
        mode, weights = self._modes[1 if self.training else 0], self._weights()
        given = [*self._bind(inputs, named, mode["inputs"]), *weights]
        records = torch.is_grad_enabled()
        uses = "".join([ABSENT if x is None else VARIABLE if records and x.requires_grad else CONSTANT for x in given])
        arguments = [each for each in given if each is not None]
        device = arguments[0].device
        for each in arguments:
            if each.device != device:
                raise ArgumentError(
                    f"the inputs and weights must be on one device, but are on {device} and {each.device}"
                )
        seed = torch.randint(INT32_MAX, (), dtype=torch.int32, device=device) if mode["draws"] else None

        results = call(self._key, self.training, uses, seed, arguments)
        count = len(self.output_names)
        for name, value in zip(mode["updates"], results[count:]):
            weights[self._weight_names.index(name)].copy_(value.detach())
        return results[0] if count == 1 else tuple(results[:count])

    def extra_repr(self) -> str:
        return f"{self._definition.start.bundle.name}: {', '.join(self.input_names)} -> {', '.join(self.output_names)}"

    def _bind(self, inputs: tuple[Any, ...], named: dict[str, Any], needed: list[str]) -> list[torch.Tensor | None]:
        given = {**dict(zip(self.input_names, inputs)), **named}
        if len(given) != len(inputs) + len(named) or not all(name in self.input_names for name in named):
            raise ArgumentError(f"the model takes each of {listed(self.input_names)} at most once, and nothing else")
        for name in self.input_names:
            if (name in needed or given.get(name) is not None) and not isinstance(given.get(name), torch.Tensor):
                raise ArgumentError(f"the model needs a tensor for {name!r}")
        return [given.get(name) for name in self.input_names]

    def _weights(self) -> list[torch.Tensor]:
        found = []
        for path in self._paths:
            owner = self
            for name in path[:-1]:
                owner = owner._modules[name]
            leaf = path[-1]
            found.append(owner._parameters[leaf] if leaf in owner._parameters else getattr(owner, leaf))
        return found

    def _flatten(self) -> None:
        """Moves the weights into buffers as the kernels read them. Elsewhere, they are copied for each call."""
        layout, weights = self._definition.start.layout, dict(zip(self._weight_names, self._weights()))
        for index in layout.buffers_of(*WEIGHT_ROLES):
            slots = [slot for slot in self._definition.weights if slot.buffer == index]
            device = weights[slots[0].tensor.name].device
            fit = all((weights[s.tensor.name].dtype, weights[s.tensor.name].device) == (s.dtype, device) for s in slots)
            if fit and device.type in ("cpu", "cuda") and find_buffer(slots, weights) is None:
                buffer = gather(slots, weights, layout.bytes_of(index, 1), device)
                for slot in slots:
                    weights[slot.tensor.name].data = slot.view_of(buffer)

    def _apply(self, *arguments: Any, **named: Any) -> Module:
        super()._apply(*arguments, **named)
        self._flatten()
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._key = self._definition.key
        self._flatten()
