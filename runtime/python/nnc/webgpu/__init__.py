"""Runs a webgpu bundle on a wgpu-py device that you own. It is pure Python, and does not load the C runtime.

needs = nnc.webgpu.requirements("xor", adapter)
device = adapter.request_device_sync(required_features=needs.features, required_limits=needs.limits)
model = nnc.webgpu.Model("xor", device)
model.set_dataset({"x": x, "y": y})
model.record(encoder, "fit", times=10)
"""

from ._adapters import Requirements, requirements
from ._kernels import BufferRange
from ._model import Model

__all__ = ["BufferRange", "Model", "Requirements", "requirements"]
