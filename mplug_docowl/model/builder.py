"""The import path that DocOwl's own scripts use."""

from mplug_docowl.compat.pretrained import Tokenizer, load_pretrained_model

__all__ = ["Tokenizer", "load_pretrained_model"]
