"""Answers that are copied or computed from a page's tables and ticks, with no model."""
