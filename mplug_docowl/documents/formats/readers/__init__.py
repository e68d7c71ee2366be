"""Each gives a kind of file as a flow (`formats/flow.py`). None fetches or runs anything."""
