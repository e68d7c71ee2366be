"""Who serves what, the page, and the command line. Nothing here imports torch."""
