"""A model and its derivatives, each compiled when it is first called."""

from __future__ import annotations

import hashlib
import json
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from .._cache import cached_bundle
from .._compiler import Defines, Source, flags_for
from .._errors import ArgumentError
from .._native import variant_flags
from ._layout import WEIGHT_ROLES, with_role
from ._program import Plan, Program

# What a call makes of each of the model's inputs and weights, as one letter.
ABSENT, CONSTANT, VARIABLE = "-", "c", "v"


@dataclass(frozen=True)
class Step:
    """A vector-Jacobian product: of some results of the step before, by some of its arguments."""

    of: tuple[str, ...]
    by: tuple[str, ...]


class Definition:
    """All modules of one model share it. It lasts, since compiled graphs name it and CUDA graphs use its kernels."""

    by_key: dict[str, Definition] = {}  # noqa: RUF012

    @staticmethod
    def of(source: Source, defines: Defines) -> Definition:
        made = Definition(source, dict(defines))
        return Definition.by_key.setdefault(made.key, made)

    def __init__(self, source: Source, defines: Defines) -> None:
        self._source, self._defines = source, defines
        self._lock = threading.Lock()
        self._programs: dict[object, Program] = {}
        self._functions: dict[tuple[bool, str], Function] = {}
        self._digest: str | None = None
        self.start = self._compile(torch.device("cpu"), True, (), ["init"])
        self.key = hashlib.sha256(repr([source.text, defines, self._digest]).encode()).hexdigest()
        self.signature: dict[str, Any] = self.start.bundle._manifest["signature"].value
        self.inputs = [slot.tensor.name for slot in with_role(self.start.layout.slots, "input")]
        self.weights = with_role(self.start.layout.slots, *WEIGHT_ROLES)

    def __deepcopy__(self, _: object) -> Definition:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Definition.of, (self._source, self._defines)

    def mode(self, training: bool) -> dict[str, Any]:
        return dict(self.signature["forward" if training else "infer"])

    def function(self, training: bool, uses: str) -> Function:
        if (found := self._functions.get((training, uses))) is None:
            names = [*self.inputs, *(slot.tensor.name for slot in self.weights)]
            mode = self.mode(training)
            given = tuple(name for name, use in zip(names, uses) if use != ABSENT)
            variables = tuple(name for name, use in zip(names, uses) if use == VARIABLE)
            results = (*mode["outputs"], *(f"{name}.next" for name in mode["updates"]))
            # With the derivative that is likely to follow, so that the two share their state.
            steps = (Step(tuple(mode["floats"]), variables),) if variables and mode["floats"] else ()
            found = self._functions[training, uses] = Function(self, training, steps, 0, given, results)
        return found

    def program(self, device: torch.device, training: bool, steps: tuple[Step, ...]) -> Program:
        with self._lock:
            if (device, training, steps) not in self._programs:
                if device.type not in ("cpu", "cuda"):
                    raise ArgumentError(f"an nnc.torch.Module runs on cpu and cuda, and not on {device.type}")
                entries = ["forward"] * (len(steps) < 2) + ["backward"] * bool(steps)
                self._programs[device, training, steps] = self._compile(device, training, steps, entries)
            return self._programs[device, training, steps]

    def _compile(self, device: torch.device, training: bool, steps: Sequence[Step], entries: list[str]) -> Program:
        flags = flags_for(device.type, entries, self._defines) + variant_flags(device.type)
        request = json.dumps({"training": training, "steps": [vars(step) for step in steps]})
        bundle, digest = cached_bundle(self._source, flags, {"derivatives": request})
        if self._digest not in (None, digest):
            raise ArgumentError(f"{self._source.path} or a file that it imports has changed; make the module again")
        self._digest = digest
        return Program(bundle, device)


class Function:
    """The model, or a derivative of it. docs/architecture.md has the names of its arguments and results."""

    def __init__(
        self,
        definition: Definition,
        training: bool,
        steps: tuple[Step, ...],
        order: int,
        arguments: tuple[str, ...],
        results: tuple[str, ...],
    ) -> None:
        self._definition, self._training, self.steps, self._order = definition, training, steps, order
        self.arguments, self.results = arguments, results
        self._entry = "backward" if order else "forward"
        # The bundle has the last step as its `backward`, with that entry's names.
        renamed = {f"{name}.seed{order}": f"{name}.grad" for name in steps[-1].of} if order else {}
        self._inner_arguments = [renamed.get(name, name) for name in arguments]
        self._inner_results = [f"{name}.grad" for name in steps[-1].by] if order else results
        self._inputs = [(position, name) for position, name in enumerate(arguments) if name in definition.inputs]
        mode = definition.mode(training)
        # In training, running statistics change after each call, and no gradient depends on them.
        self.is_saved = [name not in mode["updates"] for name in arguments]
        self.is_differentiable = [order > 0 or name in mode["floats"] for name in results]
        self._programs: dict[torch.device, Program] = {}
        self._derivatives: dict[object, Function] = {}

    def derivative(self, of: tuple[bool, ...], by: tuple[bool, ...]) -> Function:
        """Its arguments are this one's, and then the cotangents of the results that `of` marks."""
        if (found := self._derivatives.get((of, by))) is None:
            step = Step(_marked(self.results, of), _marked(self.arguments, by))
            order = self._order + 1
            arguments = (*self.arguments, *(f"{name}.seed{order}" for name in step.of))
            results = tuple(f"{name}.grad{order}" for name in step.by)
            steps = (*self.steps[: self._order], step)
            found = self._derivatives[of, by] = Function(
                self._definition, self._training, steps, order, arguments, results
            )
        return found

    def program(self, device: torch.device) -> Program:
        if (found := self._programs.get(device)) is None:
            found = self._programs[device] = self._definition.program(device, self._training, self.steps)
        return found

    def plan(self, arguments: Sequence[Any], is_symbolic: bool = False) -> Plan:
        program = self.program(arguments[0].device)
        shapes = tuple([(name, arguments[position].shape) for position, name in self._inputs])
        return (program.make_plan if is_symbolic else program.plan)(self._entry, shapes)

    def run(
        self, plan: Plan, arguments: Sequence[Any], seed: torch.Tensor | None, state: torch.Tensor | None
    ) -> tuple[list[torch.Tensor], torch.Tensor]:
        return plan.run(dict(zip(self._inner_arguments, arguments)), seed, state)

    def pick_results(self, plan: Plan, results: Sequence[torch.Tensor]) -> tuple[torch.Tensor, ...]:
        named = plan.name_results(results)
        return tuple([named[name] for name in self._inner_results])


def _marked(names: Sequence[str], marks: Sequence[bool]) -> tuple[str, ...]:
    return tuple(name for name, is_marked in zip(names, marks) if is_marked)
