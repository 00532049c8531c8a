"""Compute a digest of compiled code that ignores the names, which differ in every compile."""

import functools
import re
import weakref
from typing import Any

from warmcache.backends.numba.internals import llvm_code
from warmcache.values.functions import hashed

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
# This stands for a function's environment and for the error about it, which contain its name.
_ENVIRONMENT = "@environment"
# In older versions of LLVM, a pointer's type includes the length of the text that it points to.
_TYPE_OF_ENVIRONMENT = re.compile(rf"\[\d+ x i8\], \[\d+ x i8\]\* (?={_ENVIRONMENT})")
_FUNCTION_NUMBER = re.compile(r"B\d+v\d+")

_digests: weakref.WeakKeyDictionary[Any, str] = weakref.WeakKeyDictionary()  # the key is a library


def code_digest(result: Any) -> str:
    if result.library not in _digests:
        _digests[result.library] = _digest(*llvm_code(result))
    return _digests[result.library]


def _digest(text: str, main: str) -> str:
    """Hash the function `main`, and the functions and constants that it uses.

    A function or a local variable is replaced by its number, and a constant by its contents.
    """
    variables, functions = dict[str, str](), dict[str, str]()
    for variable, value, function, body in _DEFINITION.findall(text):
        (variables if variable else functions)[(variable or function).strip('"')] = value or body
    used, local_numbers = [main], dict[str, int]()

    @functools.cache
    def of_global(name: str) -> str:
        if name in functions:
            used.extend([] if name == main else [name])
            return f"@{used.index(name)}"
        if "NumbaEnv" in name or "NumbaEnv" in variables.get(name, ""):
            return _ENVIRONMENT
        if name not in variables:
            return f"@{_FUNCTION_NUMBER.sub('', name)}"
        contents = _TOKEN.sub(renamed, variables.pop(name))
        return _ENVIRONMENT if _ENVIRONMENT in contents else f"@{hashed(contents)}"

    def renamed(token: re.Match[str]) -> str:
        if local := token[2] or token[3]:
            return f"%{local_numbers.setdefault(local, len(local_numbers))}"
        return of_global(token[1].strip('"')) if token[1] else "" if token[4] else token[0]

    bodies = []
    for name in used:
        local_numbers.clear()
        bodies.append(_TYPE_OF_ENVIRONMENT.sub("", _TOKEN.sub(renamed, functions[name])))
    return hashed(bodies)
