"""A learner's progress and files as one zip. See docs/setup.md for its format."""

from warmcache.course.backup.packing import pack, save
from warmcache.course.backup.restoring import restore
from warmcache.course.backup.uploads import find_uploads

__all__ = ["find_uploads", "pack", "restore", "save"]
