"""The page: a client of the public API."""
