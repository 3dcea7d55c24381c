"""PyTorch's optimizers as a model's `train` section has them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import torch

from .._errors import ArgumentError

_KINDS = {
    torch.optim.SGD: ("sgd", ("momentum", "nesterov")),
    torch.optim.Adam: ("adam", ("betas", "eps")),
    torch.optim.AdamW: ("adamw", ("betas", "eps")),
    torch.optim.RMSprop: ("rmsprop", ("alpha", "eps")),
}
# What nnc lacks, unless the kind lists it.
_OPTIONS = ("amsgrad", "centered", "dampening", "maximize", "momentum")
_SCALES = {"lr": "lr_scale", "weight_decay": "decay_scale"}


def describe_optimizer(optimizer: Any, parameters: Mapping[str, torch.nn.Parameter]) -> dict[str, Any]:
    """`optimizer` is one of PyTorch's, its class, or the value of `train.optimizer`."""
    if isinstance(optimizer, str | Mapping):
        return {"optimizer": optimizer, "freeze": [name for name, each in parameters.items() if not each.requires_grad]}
    if isinstance(optimizer, type):
        optimizer = optimizer(parameters.values())
    if type(optimizer) not in _KINDS:
        raise ArgumentError(f"nnc has the optimizers SGD, Adam, AdamW and RMSprop, but not {type(optimizer).__name__}")
    kind, keys = _KINDS[type(optimizer)]
    first = optimizer.param_groups[0]
    for group in optimizer.param_groups:
        for key in _OPTIONS:
            if group.get(key) and key not in keys:
                raise ArgumentError(f"nnc's {kind} has no {key}")
        if any(group.get(key) != first.get(key) for key in (*keys, "decoupled_weight_decay")):
            raise ArgumentError("the optimizer's groups may differ only in lr and weight_decay")

    group_of = {id(each): group for group in optimizer.param_groups for each in group["params"]}
    trained = {
        name: group_of[id(each)] for name, each in parameters.items() if each.requires_grad and id(each) in group_of
    }
    settings = {key: first[key] for key in keys}
    train: dict[str, Any] = {"freeze": [name for name in parameters if name not in trained]}
    for key, scale in _SCALES.items():
        most = max(float(group[key]) for group in optimizer.param_groups)
        if most or key == "lr":
            settings[key] = most
            train[scale] = {name: float(group[key]) / most for name, group in trained.items() if group[key] != most}
    return {**train, "optimizer": {"adamw" if first.get("decoupled_weight_decay") else kind: settings}}
