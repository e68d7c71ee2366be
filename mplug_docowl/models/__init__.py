"""Models in plain torch: one Llama decoder, and a vision front end for each family."""
