"""The checks of properties.py. Importing a module registers those in it."""

from . import draws, rounding, tables, training
from .harness import CHECKS, Bundle, Check

__all__ = ["CHECKS", "Bundle", "Check", "draws", "rounding", "tables", "training"]
