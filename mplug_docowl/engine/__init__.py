"""The disposable part: a loaded model, its caches and its scheduler."""
