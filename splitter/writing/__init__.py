"""The only code that changes a project's files. It knows nothing of Python syntax."""

from splitter.writing.destinations import check_destination
from splitter.writing.files import write_file

__all__ = ["check_destination", "write_file"]
