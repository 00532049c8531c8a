"""JAX's limit on the size of its disk cache."""

import jax
import pytest

pytestmark = [pytest.mark.no_final_gc, pytest.mark.slow]

CAPPED = """
import sys, jax
jax.config.update("jax_compilation_cache_dir", "cache")
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
jax.config.update("jax_compilation_cache_max_size", int(sys.argv[1]))
for n in sys.argv[2:]:
    jax.jit(lambda x: x + int(n))(1.0)
"""


@pytest.mark.pinned
def test_entry_that_a_cap_evicts_in_the_same_run(project):
    project.write(CAPPED)
    assert project.findings("1000000", "1") == {}
    size = next(project.folder.glob("cache/*-cache")).stat().st_size
    assert (
        "evicted (deleted) its entry during this run"
        in project.findings(f"{size * 3 // 2}", "2", "3")["size-cap"]
    )


@pytest.mark.pinned
def test_cap_on_a_directory_that_was_filled_without_one(project):
    project.write(CAPPED)
    project.python("main.py", "-1", "1")
    found = project.findings("1000000", "2")
    was_saved = len(list(project.folder.glob("cache/*-cache"))) == 2
    assert was_saved == (jax.__version_info__ >= (0, 12))
    assert was_saved != ("filled without a size limit" in found.get("size-cap", ""))


def test_cap_without_its_lock(project):
    project.write("import sys; sys.modules['filelock'] = None\n" + CAPPED)
    assert "needs the package `filelock`" in project.findings("1000000", "1")["size-cap"]
