"""The canonical forms of a request and an answer, and all that translation does to them."""
