"""The files in which earlier runs are kept."""

import gzip
import json
import sys
from pathlib import Path

import numpy as np
import pytest

from warmcache.model.encoding import decode, encode
from warmcache.model.events import Event
from warmcache.model.keys import Key
from warmcache.model.lookups import AtEnd, Lookup
from warmcache.model.refusal import Refusal
from warmcache.session import history
from warmcache.session.history import History
from warmcache.session.storage import home
from warmcache.values.fingerprints import Budget, fingerprint
from warmcache.values.redaction import hidden

pytestmark = [pytest.mark.any_jax, pytest.mark.any_numba, pytest.mark.quick]

# Written by the released version, for a program with a token in a global.
VERSION_1 = Path(__file__).parents[1] / "stored" / "runs_version_1.json"
# Written by release 0.2.0, for this program and for a Numba function.
VERSION_2 = VERSION_1.with_name("runs_version_2.json")
STORED_PROGRAM = """
import jax, numpy as np
jax.config.update("jax_compilation_cache_dir", "cache")
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
def f(x, parts, n): return x * parts["a"] * n
jax.jit(f, static_argnums=2)(np.ones(3, np.float32), {"a": 2.0}, 3)
"""
TOKEN = "made-up-0123456789abcdef"


def saved(number):
    lookup = Lookup(
        "key", False, {}, steps=("x" * 5000,), written=True, digest=str(number), request="r"
    )
    return Event("numba", "f", "", "compiled", 1.0, "", key=Key("", None), lookup=lookup)


@pytest.fixture
def file():
    History("app.py").save([saved(0)])
    (only,) = home().glob("runs/*")
    return only


def test_version_1_opens_whole_and_loses_its_secrets(file):
    stored = json.loads(VERSION_1.read_bytes())
    for entry in stored["entries"]:
        entry["file"] = ""  # or they would count as removed
    assert TOKEN in json.dumps(stored)
    file.unlink()
    for name in (file.name.partition(".")[0], "0" * 24):  # another program's too
        file.with_name(f"{name}.json.gz").write_bytes(gzip.compress(json.dumps(stored).encode()))
    events = History("app.py").load()
    for entry, event in zip(stored["entries"], events, strict=True):
        for name in ("key", "digest", "request", "key_parts", "written"):
            assert getattr(event.lookup, name) == entry[name]
        assert event.lookup.at_end == AtEnd(entry["sources"], entry["inputs"])
        values = [(value.name, value.fingerprint) for value in event.key.captured]
        assert values == [(name, fingerprint) for name, _, fingerprint in entry["captured"]]
    assert {value.name: value.text for value in events[0].key.captured} == {
        "RATE": "2.0",
        "TOKEN": hidden(TOKEN),
    }
    contents = [gzip.decompress(each.read_bytes()) for each in file.parent.iterdir()]
    assert len(contents) == 2
    assert not any(b"456789ab" in each for each in contents)


def test_fingerprints_are_still_those_of_version_1():
    stored = {
        name: mark
        for entry in json.loads(VERSION_1.read_bytes())["entries"]
        for name, _, mark in entry["captured"]
    }
    values = {"RATE": 2.0, "TOKEN": TOKEN, "TABLE": np.arange(3.0), "SIZES": {1: [2, (3.5, None)]}}
    assert {name: fingerprint(value, Budget()) for name, value in values.items()} == stored


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such permissions")
def test_files_in_a_folder_that_others_could_read_become_private(file):
    assert file.stat().st_mode & 0o777 == 0o600
    for path, mode in ((home(), 0o755), (file.parent, 0o755), (file, 0o644)):
        path.chmod(mode)
    assert History("another.py").load() == []
    assert file.parent.stat().st_mode & 0o777 == 0o700
    assert home().stat().st_mode & 0o777 == 0o755  # the user may keep other things there


def test_two_runs_that_end_together_both_stay(file):
    first, second = History("app.py"), History("app.py")
    first.load(), second.load()
    first.save([saved(1)]), second.save([saved(2)])
    third = History("app.py")
    assert {event.lookup.digest for event in third.load()} == {"0", "1", "2"}
    third.save([saved(3)])
    assert len(list(file.parent.iterdir())) == 1


def test_size_is_bounded_and_the_newest_stay(file):
    file.unlink()
    History("app.py").save([saved(number) for number in range(1000)])
    (file,) = file.parent.iterdir()
    assert len(gzip.decompress(file.read_bytes())) < history.MOST_BYTES * 1.01
    assert History("app.py").load()[-1].lookup.digest == "999"
    for number in range(history.MOST_PROGRAMS + 5):
        History(f"{number}.py").save([saved(0)])
    assert len(list(file.parent.iterdir())) == history.MOST_PROGRAMS


@pytest.mark.parametrize(
    "damage",
    [b"", b"text", gzip.compress(b"[]"), gzip.compress(b"{}")[:-9]],
    ids=["empty", "text", "list", "cut"],
)
def test_damaged_file_counts_as_no_earlier_run(file, damage):
    file.write_bytes(damage)
    assert History("app.py").load() == []


def test_newer_file_is_refused(file):
    file.write_bytes(gzip.compress(json.dumps({"version": 3}).encode()))
    with pytest.raises(Refusal, match="newer release"):
        History("app.py").load()


def test_home_that_cannot_be_written_still_reports(project):
    project.write("from numba import njit\nnjit(cache=True)(lambda: 1)()")
    report = project.report(WARMCACHE_HOME="main.py")
    assert len(report["events"]) == 1
    assert "could not be compared" in report["notes"][0]


def test_program_without_a_disk_cache_leaves_nothing(project):
    project.write("from numba import njit\nnjit(lambda: 1)()")
    assert project.report()["events"]
    assert list(home().iterdir()) == []


def test_version_2_of_the_release_is_read_and_written_unchanged():
    text = VERSION_2.read_text("utf-8")
    events = decode(text)["events"]
    assert {event.framework for event in events} == {"jax", "numba"}
    assert all(event.lookup.at_end.sources for event in events)
    assert json.loads(encode(decode(text))) == json.loads(text)


def test_request_digest_is_still_that_of_the_release(project):
    """The release stored it for this program. A different one would match no earlier run."""
    project.write(f"exec(compile({STORED_PROGRAM!r}, 'app.py', 'exec'))")
    project.report()
    (event,) = History(str(project.folder / "main.py")).load()
    assert event.lookup.request == decode(VERSION_2.read_text("utf-8"))["events"][0].lookup.request
