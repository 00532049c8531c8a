"""Detect different functions that Numba's disk cache cannot tell apart.

A cache key has a function's line and bytecode, but not its constants or the names that it uses. And
the symbol of compiled code has only the function's name and a counter, which starts again in every
process.
"""

import linecache
import re
import warnings
import weakref
from collections.abc import Iterator
from types import CodeType
from typing import Any

from warmcache.backends.guard import ignoring
from warmcache.backends.numba import internals
from warmcache.values.functions import digest
from warmcache.values.redaction import quotable_lines_of

# The key is the library of a compile result. The value is its symbol and its function's name.
_symbols: weakref.WeakKeyDictionary[Any, tuple[str, str]] = weakref.WeakKeyDictionary()


def shares_a_cache_key(function: Any) -> bool:
    """Return whether a different lambda on the same line has the same cache key."""
    code = function.__code__
    lines = quotable_lines_of(code.co_filename)
    line = "".join(lines[code.co_firstlineno - 1 : code.co_firstlineno])
    if code.co_name != "<lambda>" or len(re.findall(r"\blambda\b", line)) < 2:
        return False
    source = "".join(linecache.getlines(code.co_filename))
    with ignoring(SyntaxError), warnings.catch_warnings(action="ignore"):
        module = compile(source, code.co_filename, "exec", dont_inherit=True)
        alike = (each for each in _all_code(module) if _cache_key(each) == _cache_key(code))
        return len(set(map(digest, alike))) > 1
    return False


def _cache_key(code: CodeType) -> object:
    return code.co_qualname, code.co_firstlineno, code.co_code


def _all_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _all_code(constant)


def note_result(result: Any, name: str) -> str:
    """Remember a compile result, and look at the helpers that were linked into it.

    If two different helpers have the same symbol, return their name. Otherwise, return "".
    """
    _symbols[result.library] = internals.symbol_of(result), name
    first_with_symbol: dict[str, Any] = {}
    for library in internals.linked_libraries(result.library):
        if library in _symbols:
            symbol, helper = _symbols[library]
            first = first_with_symbol.setdefault(symbol, library)
            if first is not library and _has_other_code(first, library, symbol):
                return helper
    return ""


def _has_other_code(first: Any, second: Any, symbol: str) -> bool:
    # This is rarely needed, and it imports a module that the program may not have imported.
    from warmcache.backends.numba.llvm_code import code_in

    return code_in(first, symbol) != code_in(second, symbol)
