def write_changes(scratch, changes):
    for change in changes:
        if change.after is None:
            (scratch.root / change.path).unlink()
        else:
            scratch.write({change.path: change.after})
