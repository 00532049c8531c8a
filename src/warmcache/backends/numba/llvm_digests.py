"""Compute a digest of compiled code that ignores the names, which differ in every compile."""

import hashlib
import re
import weakref
from typing import Any

from warmcache.backends.numba.internals import llvm_code

_NAME = r"""(?:"[^"]*"|[-\w$.]+)"""
_DEFINITION = re.compile(
    rf"^@({_NAME}) = (?:\w+ )*?(?:constant|global) (.*)$"
    rf"|^define [^@]*@({_NAME})(\((?s:.*?)\n}})$",
    re.MULTILINE,
)
# A string, a global, a local, a label, or something that has no effect on the result.
_TOKEN = re.compile(
    rf'c"[^"]*"|@({_NAME})|%({_NAME})|^({_NAME}):|(\s*; .*$|, ![\w.]+ !\d+| !\w+ !\d+| #\d+)',
    re.MULTILINE,
)
_FUNCTION_NUMBER = re.compile(r"B\d+v\d+")

_digests: weakref.WeakKeyDictionary[Any, str] = weakref.WeakKeyDictionary()  # the key is a library


def code_digest(result: Any) -> str:
    if result.library not in _digests:
        _digests[result.library] = _digest(*llvm_code(result))
    return _digests[result.library]


def _digest(text: str, main: str) -> str:
    """Hash the function `main` and all that it uses, with each name replaced by a number."""
    definitions = {
        (variable or function).strip('"'): value or body
        for variable, value, function, body in _DEFINITION.findall(text)
    }
    used, numbers, local_numbers = [main], {main: 0}, dict[str, int]()

    def renamed(token: re.Match[str]) -> str:
        if local := token[2] or token[3]:
            return f"%{local_numbers.setdefault(local, len(local_numbers))}"
        if not token[1]:
            return "" if token[4] else token[0]
        name = token[1].strip('"')
        # These have the name of a function in their own name, or in their text.
        if name not in definitions or "NumbaEnv" in name or "unresolved$" in name:
            return "@environment" if "NumbaEnv" in name else f"@{_FUNCTION_NUMBER.sub('', name)}"
        if name not in numbers:
            numbers[name] = len(used)
            used.append(name)
        return f"@{numbers[name]}"

    digest = hashlib.sha256()
    for name in used:
        local_numbers.clear()
        digest.update(_TOKEN.sub(renamed, definitions[name]).encode())
    return digest.hexdigest()
