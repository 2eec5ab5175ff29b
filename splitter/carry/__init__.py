"""Replays commits across a split, by reading from the trees where each definition went.

`session` walks the commits and owns the working tree. `replay` turns one commit into a tree: git merges the files
that the split doesn't concern, `transplant` merges the changed blocks of the others, and `import_fixing` fixes imports.
Throughout, *base* is a commit's parent, *theirs* is the commit, and *ours* is the tree that it is applied to.

A module that was split has a *facade*, the file that answers to its name in ours, and a *group*: the facade and the
new modules that hold its code. The *origin* of carried text is the file of the commit that it comes from. A *chunk* is
a literal that holds some entries of another, which unpacks it.
"""
