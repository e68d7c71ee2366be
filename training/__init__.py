"""The data and the one command that make the reader's weights."""
