"""Calls a model under autograd. torch.compile gets two custom operators, which cost more for each call."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ._definition import ABSENT, VARIABLE, Definition, Function


def call(key: str, training: bool, uses: str, seed: Tensor | None, arguments: list[Tensor]) -> Sequence[Tensor]:
    """`uses` has a letter for each input and weight, and `arguments` those that are not absent."""
    if torch.compiler.is_compiling():
        return list(_forward(arguments, seed, key, training, uses)[:-1])
    function = Definition.by_key[key].function(training, uses)
    return _apply(function, seed, None, arguments) if VARIABLE in uses else _run(function, seed, None, arguments)[0]


def _run(function: Function, seed: Tensor | None, state: Tensor | None, arguments: Sequence[Any]) -> tuple[Any, Tensor]:
    plan = function.plan(arguments)
    results, state = function.run(plan, arguments, seed, state)
    return function.pick_results(plan, results), state


def _apply(function: Function, seed: Tensor | None, state: Tensor | None, arguments: Sequence[Any]) -> Sequence[Tensor]:
    results: Sequence[Tensor] = _Call.apply(function, seed, state, *arguments)
    return results


class _Call(torch.autograd.Function):  # type: ignore[misc]
    """Its backward pass is another of its kind, so it has derivatives of any order."""

    @staticmethod
    def forward(ctx: Any, function: Function, seed: Tensor | None, state: Tensor | None, *arguments: Any) -> Any:
        results, state = _run(function, seed, state, arguments)
        ctx.function = function
        ctx.save_for_backward(
            seed, state, *[each if kept else None for each, kept in zip(arguments, function.is_saved)]
        )
        ctx.set_materialize_grads(False)
        ctx.mark_non_differentiable(*[each for each, varies in zip(results, function.is_differentiable) if not varies])
        return results

    @staticmethod
    def backward(ctx: Any, *cotangents: Tensor | None) -> tuple[Tensor | None, ...]:
        of, by = tuple([each is not None for each in cotangents]), ctx.needs_input_grad[3:]
        if not any(of):
            return (None,) * (3 + len(by))
        derivative = ctx.function.derivative(of, by)
        seed, state, *arguments = ctx.saved_tensors
        arguments += [each for each in cotangents if each is not None]
        state = state if derivative.steps == ctx.function.steps else None
        is_recorded = torch.is_grad_enabled()
        found = (
            _apply(derivative, seed, state, arguments) if is_recorded else _run(derivative, seed, state, arguments)[0]
        )
        return None, None, None, *_spread(found, by)


def _spread(gradients: Sequence[Tensor], by: Sequence[bool]) -> list[Tensor | None]:
    rest = iter(gradients)
    return [next(rest) if is_wanted else None for is_wanted in by]


def _first_derivative(key: str, training: bool, uses: str) -> tuple[Function, tuple[bool, ...]]:
    function = Definition.by_key[key].function(training, uses)
    by = tuple(use == VARIABLE for use in uses if use != ABSENT)
    return function.derivative(tuple(function.is_differentiable), by), by


@torch.library.custom_op("nnc::forward", mutates_args=())  # type: ignore[untyped-decorator]
def _forward(arguments: list[Tensor], seed: Tensor | None, key: str, training: bool, uses: str) -> list[Tensor]:
    """The results, and then the state."""
    results, state = _run(Definition.by_key[key].function(training, uses), seed, None, arguments)
    return [*results, state]


@torch.library.custom_op("nnc::backward", mutates_args=())  # type: ignore[untyped-decorator]
def _backward(arguments: list[Tensor | None], state: Tensor, key: str, training: bool, uses: str) -> list[Tensor]:
    """The results as they are allocated, since those of an operator must not share memory."""
    derivative, _ = _first_derivative(key, training, uses)
    return derivative.run(derivative.plan(arguments), arguments, None, state)[0]


def _forward_shapes(arguments: list[Tensor], seed: Tensor | None, key: str, training: bool, uses: str) -> list[Tensor]:
    function = Definition.by_key[key].function(training, uses)
    with torch._subclasses.fake_tensor.unset_fake_temporarily():
        state_bytes = function.program(arguments[0].device).state_bytes
    plan = function.plan(arguments, is_symbolic=True)
    state = torch.empty(state_bytes, dtype=torch.uint8, device=arguments[0].device)
    return [*function.pick_results(plan, plan.allocate(torch.empty)), state]


def _backward_shapes(
    arguments: list[Tensor | None], state: Tensor, key: str, training: bool, uses: str
) -> list[Tensor]:
    return _first_derivative(key, training, uses)[0].plan(arguments, is_symbolic=True).allocate(torch.empty)


def _save(ctx: Any, inputs: Sequence[Any], output: Sequence[Tensor]) -> None:
    arguments, _, key, training, uses = inputs
    function = Definition.by_key[key].function(training, uses)
    ctx.request = key, training, uses
    ctx.save_for_backward(output[-1], *[each if kept else None for each, kept in zip(arguments, function.is_saved)])
    ctx.mark_non_differentiable(*[each for each, varies in zip(output, function.is_differentiable) if not varies])


def _differentiate(ctx: Any, cotangents: Sequence[Tensor]) -> tuple[Any, ...]:
    key, training, uses = ctx.request
    function = Definition.by_key[key].function(training, uses)
    derivative, by = _first_derivative(key, training, uses)
    state, *arguments = ctx.saved_tensors
    arguments += [each for each, varies in zip(cotangents, function.is_differentiable) if varies]
    results = _backward(arguments, state, key, training, uses)
    gradients = derivative.pick_results(derivative.plan(arguments, is_symbolic=True), results)
    cast = [None if found is None else found.to(each.dtype) for found, each in zip(_spread(gradients, by), arguments)]
    return cast, None, None, None, None


_forward.register_fake(_forward_shapes)
_backward.register_fake(_backward_shapes)
_forward.register_autograd(_differentiate, setup_context=_save)
