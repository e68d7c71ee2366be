"""The HTTP dialects: each is a thin adapter over the one boundary."""
