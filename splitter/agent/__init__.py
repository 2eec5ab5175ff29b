"""The server for coding agents: they choose the layout, and splitter does the move."""
