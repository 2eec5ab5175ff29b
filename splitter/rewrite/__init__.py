"""Edits import statements, and renders new ones in the style of their file."""
