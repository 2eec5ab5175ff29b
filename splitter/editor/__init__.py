"""The page of `splitter edit`, and the local server that answers it."""
