"""Many files asked as one: their index, and the choice of the file that answers."""
