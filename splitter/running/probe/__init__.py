"""Runs inside the project's interpreter: imports modules, and records what they leave in memory.

It must work on Python 3.9 with nothing installed. It imports little beyond built-in modules, since anything else might
be shadowed by the project, or hide an import that a change has lost.
"""
