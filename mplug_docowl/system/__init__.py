"""Child processes, the heap and the installed packages. Nothing here needs torch."""
