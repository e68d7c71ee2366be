"""The page: what the server keeps and does for a visitor. The browser's half is in `static/`."""
