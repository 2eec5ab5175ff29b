"""What a module holds and does, read from its syntax. `splitter.analyze` is the front door."""
