"""Tests of the reader that need no model."""
