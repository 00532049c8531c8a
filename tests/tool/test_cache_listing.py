"""`warmcache cache DIR`."""

import json
import os
import pickle

import pytest

from warmcache import cli

FILLS = """
    import jax, numba, numpy as np
    jax.config.update("jax_compilation_cache_dir", "cache/jax")
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    def wave(x): return x + 1
    jax.jit(wave)(1.0)
    lazy = numba.njit(cache=True)(wave)
    lazy(1.0), lazy(np.ones(2))
    numba.njit([numba.int32(numba.int32), "i8(i8)"], cache=True)(lambda x: x)
"""


@pytest.fixture
def cache(python, tmp_path):
    python(FILLS, NUMBA_CACHE_DIR="cache/numba")
    for path in (tmp_path / "cache", *tmp_path.glob("cache/**/*")):
        path.chmod(0o700)  # whatever the umask
    return tmp_path / "cache"


@pytest.fixture
def listed(capsys):
    def run(directory):
        status = cli.main(["cache", "--json", str(directory)])
        return status, json.loads(capsys.readouterr().out)

    return run


@pytest.mark.slow
def test_sound_cache(cache, listed):
    status, listing = listed(cache)
    assert (status, listing["unsafe"]) == (0, {})
    assert [
        (each["function"], each["detail"].partition(" for ")[0]) for each in listing["entries"]
    ] == [
        ("wave", ""),
        ("script.lambda", "(int32)"),
        ("script.lambda", "i8(i8)"),
        ("script.wave", "(float64)"),
        ("script.wave", "(array(float64, 1d, C))"),
    ]


@pytest.mark.slow
def test_jax_entry_is_never_promised(cache, listed):
    (entry,) = listed(cache / "jax")[1]["entries"]
    assert entry["usable"] is None and "only a hash" in entry["why"]


@pytest.mark.slow
def test_damage_is_named_and_nothing_changes(cache, listed, capsys):
    cut = [next(cache.rglob(name)) for name in ("*-cache", "*lambda*.nbi", "*wave*.1.nbc")]
    for file in cut:
        file.write_bytes(file.read_bytes()[:-5])
    missing = next(cache.rglob("*wave*.2.nbc"))
    missing.unlink()
    before = {path: path.stat().st_mtime_ns for path in cache.rglob("*")}
    status, listing = listed(cache)
    assert status == 1
    assert {cache / each["file"] for each in listing["entries"] if each["damage"]} == {
        *cut,
        missing,
    }
    assert cli.main(["cache", str(cache)]) == 1
    assert "4 damaged" in capsys.readouterr().out
    assert {path: path.stat().st_mtime_ns for path in cache.rglob("*")} == before


def test_unsafe_permissions(tmp_path, listed):
    folder = tmp_path / "open" / "cache"
    folder.mkdir(parents=True)
    entry = folder / f"jit_f-{'0' * 64}-cache"
    entry.touch()
    for path, mode in ((entry, 0o664), (folder, 0o1777), (folder.parent, 0o777)):
        path.chmod(mode)
    assert {*listed(folder)[1]["unsafe"]} == {*map(str, (entry, folder, folder.parent))}


def test_entry_runs_no_code_and_steers_no_terminal(tmp_path, capsys):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "m.f\x1b[2J-1.py312.nbi").write_bytes(pickle.dumps(Trap()) + pickle.dumps(Trap()))
    (tmp_path / "m.f-1.py312.1.nbc").write_bytes(pickle.dumps(Trap()))
    os.mkfifo(tmp_path / "m.f-1.py312.2.nbc")
    assert cli.main(["cache", str(tmp_path)]) == 1
    assert not (tmp_path / "ran").exists()
    assert "\x1b" not in capsys.readouterr().out


def test_empty_and_missing_directories(tmp_path, capsys):
    assert cli.main(["cache", str(tmp_path)]) == 0
    assert "0 entries" in capsys.readouterr().out
    assert cli.main(["cache", str(tmp_path / "missing")]) == 2
    assert not (tmp_path / "missing").exists()


def test_linked_folder_is_named(tmp_path, listed):
    for name in ("cache/inside", "elsewhere"):
        (tmp_path / name).mkdir(0o700, parents=True)
    (tmp_path / "cache" / "loop").symlink_to(tmp_path / "cache" / "inside")
    assert listed(tmp_path / "cache")[1]["linked"] == []
    (tmp_path / "cache" / "link").symlink_to(tmp_path / "elsewhere")
    status, listing = listed(tmp_path / "cache")
    assert (status, listing["linked"]) == (1, [str(tmp_path / "cache" / "link")])


def test_huge_files_are_not_read_whole(tmp_path, listed):
    size = 2**33  # they are sparse
    whole = pickle.PROTO + b"\x05" + pickle.BINBYTES8 + size.to_bytes(8, "little")
    starts = {f"jit_f-{'0' * 64}-cache": b"", "m.f-1.py312.nbi": b"", "m.f-1.py312.1.nbc": whole}
    for name, start in starts.items():
        with (tmp_path / name).open("wb") as file:
            file.write(start)
            file.seek(size, os.SEEK_CUR)
            file.write(pickle.STOP)
    damaged = [bool(entry["damage"]) for entry in listed(tmp_path)[1]["entries"]]
    for name in starts:
        (tmp_path / name).unlink()
    assert damaged == [True, True, False]
