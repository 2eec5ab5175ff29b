"""Reading git history and adding to it. Git is run through `repository`."""
