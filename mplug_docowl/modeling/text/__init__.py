"""Runs the small text models: the reader's matcher and reranker, and a span model."""
