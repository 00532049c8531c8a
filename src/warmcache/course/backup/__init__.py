"""Save a learner's progress and files in one zip file. docs/formats.md describes the format."""

from warmcache.course.backup.packing import pack, save
from warmcache.course.backup.restoring import restore
from warmcache.course.backup.uploads import find_uploads

__all__ = ["find_uploads", "pack", "restore", "save"]
