"""The ways between nnc and PyTorch: `Module` is a model as a layer, and `export` makes a bundle of a module."""

from ._export import export
from ._module import Module

__all__ = ["Module", "export"]
