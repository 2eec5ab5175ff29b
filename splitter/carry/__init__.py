"""Replaying commits across a split, by reading from the trees where each definition went.

`session` walks the commits and owns the working tree. `replay` turns one commit into a tree: git merges the files
that the split doesn't concern, `transplant` lands the changed blocks of the others, and `rewiring` mends imports.
Throughout, *base* is a commit's parent, *theirs* is the commit, and *ours* is the tree that it lands on.

A module that was split has a *face*, the file that answers to its name in ours, and a *family*: the face and the
*pieces*, which are the other files that hold its code. A definition's *home* is the file that has it, and the
*origin* of carried text is the file of the commit that it comes from.
"""
