"""Files that name paths or modules: packaging lists, code owners, and the settings of linters and other tools."""

from splitter.manifests.following import follow_files, followed_places
from splitter.manifests.unfollowed import path_mentions

__all__ = ["follow_files", "followed_places", "path_mentions"]
