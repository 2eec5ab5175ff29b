"""Replaying commits across a split, by reading from the trees where each definition went.

`session` walks the commits and owns the working tree. `replay` turns one commit into a tree: git merges the files
that the split doesn't concern, `transplant` lands the changed blocks of the others, and `rewiring` mends imports.
Throughout, *base* is a commit's parent, *theirs* is the commit, and *ours* is the tree that it lands on.
"""
