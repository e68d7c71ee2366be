"""From lines and their boxes to a page's structure, by pure functions."""
