"""Which pages a question is about."""
