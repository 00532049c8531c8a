import ast
import graphlib
import re

import pytest

from warmcache.course.content import ROOT

pytestmark = [pytest.mark.any_jax, pytest.mark.quick]

PACKAGE = ROOT / "src" / "warmcache"
# What each part may import, besides itself.
MAY_IMPORT = {
    "model": "",
    "iree": "session",
    "values": "model",
    "explain": "model",
    "report": "model",
    "backends": "model values",
    "session": "model values backends explain report",
    "fronts": "model values backends explain report session",
    "course": "model values backends explain report session fronts iree",
}
COURSE = ("course", "lab", "few_kernels", "alone")


def test_importing_the_package_imports_no_framework(python):
    loaded = python("import sys, warmcache, warmcache.cli, warmcache.lab; print(*sys.modules)")
    assert {"jax", "numba", "iree", "numpy", "matplotlib"}.isdisjoint(loaded.split())


def test_every_public_name_can_be_imported(python):
    names = python("from warmcache import *; print(*(name for name in dir() if name[0] != '_'))")
    assert names.split() == ["Report", "TooManyCompiles", "max_compiles", "watch"]


def modules():
    for path in PACKAGE.rglob("*.py"):
        parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
        yield ".".join(parts).removesuffix(".__init__"), path


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def imports():
    """Map each module to our modules that it imports, even inside a function or for a type."""
    known = dict(modules())
    return {
        module: {
            name if name in known else name.rpartition(".")[0]
            for name in imported_by(path)
            if name.partition(".")[0] == "warmcache"
        }
        for module, path in known.items()
    }


def part(module):
    name = [*module.split("."), ""][1]
    return "course" if name in COURSE else name if name in MAY_IMPORT else "fronts"


def test_imports_run_one_way_with_no_circle():
    for module, imported in imports().items():
        assert {*map(part, imported)} <= {part(module), *MAY_IMPORT[part(module)].split()}, module
    assert len(list(graphlib.TopologicalSorter(imports()).static_order())) == len(imports())


def test_only_the_internals_modules_import_a_frameworks_private_modules():
    private = r"\._src|^numba\.(?!core\.(event|errors)\b)(core|np|stencils)\b|^authoring"
    for module, path in modules():
        if not module.endswith(".internals"):
            assert not [name for name in imported_by(path) if re.search(private, name)], module


def test_hooks_leave_private_attributes_and_stack_frames_to_the_internals_modules():
    may_read_frames = ("warmcache.values.frames", "warmcache.backends.guard")
    for module, path in modules():
        if module.endswith(".internals") or module in may_read_frames:
            continue
        is_a_hook = re.search(r"\.backends\.(jax|numba|cuda)|\.probes", module)
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Attribute) and ast.unparse(node.value) not in ("self", "sys"):
                assert node.attr not in ("f_locals", "f_trace"), module
                assert not (is_a_hook and re.match(r"_[a-zA-Z]", node.attr)), (module, node.attr)


def test_an_exercises_checks_import_one_module_of_ours():
    for path in ROOT.glob("exercises/*/checks.py"):
        ours = {name.rpartition(".")[0] for name in imported_by(path) if "warmcache" in name}
        assert ours == {"warmcache.course.check_helpers"}, path
