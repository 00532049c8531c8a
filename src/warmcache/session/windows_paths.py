"""Get the short form of a Windows path, which has no spaces or accents and works in any shell."""

import sys
from pathlib import Path


def short_name(path: Path) -> str:
    """Return the short form of `path`, or the path itself if it has none."""
    if sys.platform == "win32":
        import ctypes

        name = ctypes.create_unicode_buffer(32768)
        if ctypes.windll.kernel32.GetShortPathNameW(str(path), name, len(name)):
            return name.value
    return str(path)
