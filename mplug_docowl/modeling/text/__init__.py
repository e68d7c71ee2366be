"""Runs the small text models: the reader's encoder, a reranker and a span model."""
