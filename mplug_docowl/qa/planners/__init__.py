"""Chooses the plans that could answer a question.

`query` splits the question, `conditions` lists the filters that it could mean, and `nodes` lays
these out with the candidates as arrays. In the text models' process, `matching` compares them with
the question, and `learned` runs the trained network.
"""
