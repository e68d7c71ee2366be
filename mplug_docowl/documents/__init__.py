"""Files as pages: their pixels, their text, and which of them a question is about."""
