"""Runs a twin the way an honest but less exact implementation would, and finds data near kinks."""

from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode
from twin import Twin

PRODUCTS = {"linear", "matmul", "__matmul__", "conv1d", "conv2d", "conv_transpose2d", "scaled_dot_product_attention"}
SMOOTH = {"exp", "log", "sin", "cos", "tanh", "sigmoid", "silu", "gelu", "softplus", "softmax", "erf", "rsqrt"}
ACTIVATIONS = SMOOTH | {"add", "embedding", "layer_norm", "rms_norm", "group_norm", "batch_norm", "avg_pool2d", "cat"}
MANTISSA = {"f16": 10, "tf32": 10, "bf16": 7}
# How close, as a share of the tensor's RMS, a value may come to a kink.
KINK_MARGIN = {"f32": 2e-5, "tf32": 5e-3, "f16": 4e-3, "bf16": 3e-2}


def rms(x: Tensor) -> float:
    return float(x.detach().nan_to_num(0, 0, 0).square().mean().sqrt())


class FindKinks(TorchFunctionMode):
    def __init__(self, twin: Twin) -> None:
        super().__init__()
        self.twin = twin

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, distance = getattr(func, "__name__", ""), None
        if name in ("relu", "leaky_relu", "abs"):
            distance = args[0]
        elif name in ("l1_loss", "maximum", "minimum"):
            distance = args[0] - args[1]
        elif name == "max_pool2d" and isinstance(args[1], int) and len(args) == 2:
            windows = F.unfold(args[0], args[1], stride=args[1]).unflatten(1, (args[0].shape[1], -1))
            distance = windows.topk(2, 2).values.diff(dim=2)
        if distance is not None and distance.is_floating_point():
            # A value exactly on the kink is there on purpose, or after a relu.
            margin = KINK_MARGIN[self.twin.case.precision] * min(rms(distance), 10)
            self.twin.away(distance.masked_fill(distance == 0, torch.inf), margin)
        return func(*args, **(kwargs or {}))


@dataclass
class Rounding(TorchFunctionMode):
    precision: str
    thorough: bool  # Beside the operands of products, also round activations and gradients, and add noise.
    truncate: bool = False
    loss_scale: float = 1.0

    def narrow(self, x: Tensor) -> Tensor:
        mantissa, exponent = torch.frexp(x)
        steps = mantissa * 2 ** (MANTISSA[self.precision] + 1)
        if self.thorough:
            steps = steps + (torch.rand_like(steps) - 0.5) * 0.5
        steps = steps.trunc() if self.truncate and not self.thorough else steps.round()
        result = torch.ldexp(steps / 2 ** (MANTISSA[self.precision] + 1), exponent)
        return result.half().float() if self.precision == "f16" else result

    def rounded(self, x: Any) -> Any:
        if not isinstance(x, Tensor) or not x.is_floating_point() or x.dim() < 2:
            return x
        x = x + (self.narrow(x.detach()) - x.detach()).nan_to_num(0, 0, 0)
        if self.thorough and x.requires_grad:
            x.register_hook(lambda g: self.narrow(g * self.loss_scale) / self.loss_scale)
        return x

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, narrow = getattr(func, "__name__", ""), self.precision != "f32"
        if narrow and name in PRODUCTS:
            args = [self.rounded(arg) for arg in args]
        result = func(*args, **(kwargs or {}))
        if not self.thorough:
            return result
        if name in PRODUCTS:  # Another order of summation.
            result = result + torch.randn_like(result) * (3e-7 * rms(result))
        elif name in SMOOTH:  # A GPU's approximations.
            result = result * (1 + torch.randn_like(result) * 3e-7)
        if narrow and (name in PRODUCTS or name in ACTIVATIONS):
            result = self.rounded(result)
        return result


def implementations(precision: str) -> list[Rounding]:
    if precision == "f32":
        return [Rounding(precision, False)] + [Rounding(precision, True) for _ in range(3)]
    plain = [Rounding(precision, False), Rounding(precision, False, truncate=precision == "tf32")]
    return plain + [Rounding(precision, True, loss_scale=scale) for scale in (128.0, 1024.0, 65536.0) * 3]
