"""Where progress and earlier runs are kept."""

import os
from pathlib import Path

from platformdirs import user_state_path


def home() -> Path:
    chosen = os.environ.get("WARMCACHE_HOME") or user_state_path("warmcache", appauthor=False)
    return Path(chosen).expanduser()
