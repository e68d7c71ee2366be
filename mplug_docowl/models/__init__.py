"""Each family and its profile: one Llama decoder with our front ends, or transformers' code."""
