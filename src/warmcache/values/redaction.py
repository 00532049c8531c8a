"""Decide which strings may be shown or stored.

Those are the short strings that appear in the program's source code. Any other string may be a
secret, so it is replaced by its length and a digest.
"""

import functools
import hashlib
import linecache
import os
import re
from collections.abc import Container, Iterator
from pathlib import Path

from warmcache.values.places import FRAMEWORKS, cells, is_library, is_ours, namespaces, source_file

_LONGEST, _LONGEST_WITH_DIGITS = 40, 16  # a longer string with digits may be a token
# An apostrophe, as in "can't" or "Numba's", does not open a string. The quote in b'text' does.
_NO_APOSTROPHE = r"(?!(?<=[^\W\d_]{2})'(?:t|s|d|re|ve|ll)\s)"
_QUOTED = re.compile(rf"""{_NO_APOSTROPHE}'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)\"""")
_QUOTED_OR_BARE = re.compile(rf"""{_QUOTED.pattern}|[^\s()\[\]{{}}<>,:;=*|]+""")
_NUMBER = re.compile(r"[-+]?(?:\d{1,12}(?:\.\d*)?(?:e[-+]?\d+)?j?|inf|nan)|True|False|None")
_SETTING = re.compile(
    r"(?:true|false|on|off|none|all|default|high|highest|cpu|gpu|cuda|rocm|tpu|"
    r"(?:b|tensor)?float\d\d|[-\d.]{0,8}|--xla_[a-z\d_]+)",
    re.IGNORECASE,
)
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

# A file's name -> the list in `linecache`, which a change to the file replaces, and our result.
_quotable: dict[str, tuple[list[str], tuple[str, ...]]] = {}


def quotable_lines(source: str) -> tuple[str, ...]:
    """Return the lines of `source` without their comments, and with `"..."` for every string."""

    def replacement(found: re.Match[str]) -> str:
        if not found[1]:
            return ""
        return '"..."' + "\n" * found[0].count("\n")

    return tuple(line.strip() for line in _STRING_OR_COMMENT.sub(replacement, source).split("\n"))


def quotable_lines_of(filename: str) -> tuple[str, ...]:
    """Return the `quotable_lines` of a file or a cell."""
    lines = linecache.getlines(filename)
    known = _quotable.get(filename)
    if known is None or known[0] is not lines:
        # The whole file is needed, because a line can begin inside a string.
        known = _quotable[filename] = lines, quotable_lines("".join(lines))
    return known[1]


@functools.lru_cache(maxsize=1000)
def without_secrets(source: str) -> str:
    """Remove the comments, and each string that is assigned to a name such as `password`."""
    return _NAMED_SECRET.sub(r'\1""', _STRING_OR_COMMENT.sub(r"\1", source))


def hidden(text: str | bytes) -> str:
    if isinstance(text, bytes):
        data = text
    else:
        data = text.encode(errors="backslashreplace")
    unit = "bytes" if isinstance(text, bytes) else "characters"
    return f"<{len(text)} {unit}, {hashlib.sha256(data).hexdigest()[:6]}>"


def may_show(text: str) -> bool:
    return len(text) <= _LONGEST and _is_short_source(text)


def shown(text: str) -> str:
    if may_show(text):
        return text
    return hidden(text)


@functools.lru_cache(maxsize=1000)
def without_outside_strings(text: str) -> str:
    """Hide the private strings in a text in which all of the program's strings are in quotes."""
    return _QUOTED.sub(_shown_string, text)


def without_outside_words(text: str, vocabulary: Container[str]) -> str:
    """Hide the private words in a text that can contain any repr.

    `vocabulary` has the framework's own words, which are safe.
    """

    def replacement(found: re.Match[str]) -> str:
        if found.lastindex:
            return _shown_string(found)
        word = found[0].rstrip(".")
        is_known = _NUMBER.fullmatch(word) or word in vocabulary or may_show(word)
        if is_known:
            return found[0]
        return hidden(found[0])

    return _QUOTED_OR_BARE.sub(replacement, text)


def shown_parameters(text: str, test_file: str) -> str:
    """Return the parameters of a pytest id, such as `float32-3`, unless a word may be a secret."""
    for word in re.findall(r"\w+", text):
        # This shortcut avoids a search through all modules for most words.
        is_in_test_file = _is_short(word) and _stem(word) in words_in(test_file)
        if not (is_in_test_file or _NUMBER.fullmatch(word) or may_show(word)):
            return hidden(text)
    return text


def setting_text(value: str) -> str:
    """Return the value of a compiler's environment variable, with all unusual words hidden.

    The result does not depend on the program's source.
    """

    def replacement(word: re.Match[str]) -> str:
        if _SETTING.fullmatch(word[0]):
            return word[0]
        return hidden(word[0])

    return re.sub(r"[^\s=,]+", replacement, value)


@functools.cache
def words_in(file: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", _source(file)))


def _shown_string(found: re.Match[str]) -> str:
    content = found[0][1:-1]
    if may_show(content):
        return found[0]
    return hidden(content)


def _stem(text: str) -> str:
    return re.sub(r"(?<=[^\W\d_])_?\d{1,3}$", "", text)  # as in a layer's name, `Dense_0`


def _is_short(text: str) -> bool:
    looks_random = any(map(str.isdigit, _stem(text))) and " " not in text
    if looks_random:
        return len(text) <= _LONGEST_WITH_DIGITS
    return len(text) <= _LONGEST


@functools.lru_cache(maxsize=10_000)
def _is_short_source(text: str) -> bool:
    stem = _stem(text)
    if not _is_short(text):
        return False
    sources = [without_secrets(cell) for cell in cells()]
    if not re.fullmatch(r"\w+", text):
        return any(text in cell for cell in sources) or any(text in _source(f) for f in _files())
    in_cell = re.compile(rf"\b(?:{text}|{stem}_?)\b")
    return any(map(in_cell.search, sources)) or any(
        not words_in(file).isdisjoint((text, stem, f"{stem}_")) for file in _files()
    )


def _files() -> Iterator[str]:
    """Yield the user's source files, and then the files of libraries that use a framework."""
    libraries = []
    for name, namespace in namespaces():
        file = source_file(namespace)
        if not file or is_ours(file):
            continue
        if not is_library(file):
            yield file
        elif name.partition(".")[0] not in FRAMEWORKS and (
            "jax" in namespace or "jnp" in namespace or "numba" in namespace
        ):
            libraries.append(file)
    yield from libraries


@functools.cache
def _source(file: str) -> str:
    source = ""
    if os.access(file, os.R_OK):
        source = Path(file).read_text("utf-8", "replace")
    if is_library(file):
        return source
    return without_secrets(source)
