"""The bodies of DocOwl's entry points. Importing this package does not import torch."""

from mplug_docowl.compat.infer import DocOwlInfer, ModelWorker

__all__ = ["DocOwlInfer", "ModelWorker"]
