"""Answers that are quoted from running text."""
