"""Remove the parts of Python source code that may hold a secret."""

import functools
import re

# A string that is never closed ends at the end of its line. With triple quotes, it ends at the end
# of the source.
_STRING = (
    r'"""(?:\\[\s\S]|[^\\])*?(?:"""|\\?\Z)'
    r"|'''(?:\\[\s\S]|[^\\])*?(?:'''|\\?\Z)"
    r'|"(?:\\[\s\S]|[^"\\\n])*"?'
    r"|'(?:\\[\s\S]|[^'\\\n])*'?"
)
_STRING_OR_COMMENT = re.compile(rf"({_STRING})|#.*")
# Matches `password="x"`, `TOKEN: str = "x"`, `{"secret": "x"}` and `getenv("API_KEY", "x")`.
_NAMED_SECRET = re.compile(
    r"((?:pass(?:word|wd|phrase)?|pwd|secret|token|credential|(?:api|access|secret|private)_?key)"
    rf"""s?["'\]]*\s*(?::[\w |]+)?(?:==?|[:,])\s*[rbfu]*)(?:{_STRING})""",
    re.IGNORECASE,
)


@functools.lru_cache(maxsize=32)
def quotable_lines(source: str) -> tuple[str, ...]:
    """Return the lines of `source` without their comments, and with `"..."` for every string."""

    def replacement(found: re.Match[str]) -> str:
        return '"..."' + "\n" * found[0].count("\n") if found[1] else ""

    return tuple(line.strip() for line in _STRING_OR_COMMENT.sub(replacement, source).split("\n"))


@functools.lru_cache(maxsize=1000)
def without_secrets(source: str) -> str:
    """Remove the comments, and each string that is assigned to a name such as `password`."""
    return _NAMED_SECRET.sub(r'\1""', _STRING_OR_COMMENT.sub(r"\1", source))
