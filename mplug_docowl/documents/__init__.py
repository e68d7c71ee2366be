"""Files as pages: their pixels and their text."""
