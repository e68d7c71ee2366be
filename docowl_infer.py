"""The import path that DocOwl's own scripts use."""

from mplug_docowl.compat import DocOwlInfer

__all__ = ["DocOwlInfer"]
