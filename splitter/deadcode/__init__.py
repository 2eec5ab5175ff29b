"""Finds and removes the top-level definitions and re-exports that nothing in the project reaches."""
