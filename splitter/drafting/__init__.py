"""New bytes for the source, its destinations and its importers. See `splitter.move` and `splitter.imports`."""
