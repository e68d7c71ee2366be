"""Turns a request about documents into generations, and their text into checked answers."""
