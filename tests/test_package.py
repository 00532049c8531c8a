import ast

from warmcache.course import ROOT

CONTENT = ["course", "recorded_runs"]
LAYERS = ["observe", "explain", "fresh", "grading", "display"]


def test_importing_the_package_imports_no_framework(python):
    loaded = python("import sys, warmcache, warmcache.cli, warmcache.lab; print(*sys.modules)")
    assert {"jax", "numba", "numpy", "matplotlib"}.isdisjoint(loaded.split())


def imported_modules(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_imports_run_one_way():
    for depth, layer in enumerate(LAYERS):
        for path in (ROOT / "src" / "warmcache" / layer).glob("*.py"):
            for module in imported_modules(path):
                if module.startswith("warmcache."):
                    assert module.split(".")[1] in {*CONTENT, *LAYERS[: depth + 1]}, path
                assert layer == "observe" or "._src" not in module, path
