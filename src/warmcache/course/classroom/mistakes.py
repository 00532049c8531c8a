"""The instructor's suggested question or hint for each mistake."""

import functools
import tomllib
from pathlib import Path

OTHER = "other"


@functools.cache
def what_to_say() -> dict[str, str]:
    named = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    return named | {
        OTHER: (
            "This version of the course has no name for this mistake. Ask the learner what the "
            "verdict says."
        )
    }
