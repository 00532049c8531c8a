"""Create the folder to which watched processes write."""

import tempfile
from pathlib import Path

from warmcache.session.children import environment as following


def new_folder() -> Path:
    """Create a folder that only its owner can list, and whose files only its owner can read."""
    chosen = tempfile.tempdir
    try:
        folder = Path(tempfile.mkdtemp(prefix="warmcache-capture-"))
    finally:
        tempfile.tempdir = chosen  # the program may still set TMPDIR
    if following.is_root():
        folder.chmod(0o711)  # see `following.new_file`
    return folder
