"""The models that a server can offer: one in an engine process, or one behind a URL."""
