"""The child's side of an engine process: a loaded model, its caches and its scheduler."""
