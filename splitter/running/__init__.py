"""Checks that run the user's code, before and after a change: `--run` and `--test`."""
