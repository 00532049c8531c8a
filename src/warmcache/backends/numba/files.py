"""Read Numba's cache entries as files."""

import re
from collections.abc import Iterator
from pathlib import Path

from warmcache.backends.numba.entry_compatibility import fit
from warmcache.backends.numba.inert_pickles import Index, is_whole_pickle, read_numba_index
from warmcache.backends.numba.listings import read_listing
from warmcache.model.listing import Entry, open_entry, size_of

_FILE = re.compile(r"((.+)-\w+\.py\d+\w*)\.(?:nbi|\d+\.nbc)")
_LARGEST_INDEX = 16 * 10**6  # bytes. A real index needs about 1000 for each signature


def read_index(index: Path) -> Index:
    with open_entry(index) as stream:
        if size_of(index) > _LARGEST_INDEX:
            raise ValueError("it is too large to be an index")
        return read_numba_index(stream.read())


def entries(files: list[Path], root: Path) -> Iterator[Entry]:
    def entry(file: Path, detail: str, damage: str = "") -> Entry:
        function, path = file.name.rpartition("-")[0], str(file.relative_to(root))
        usable, why = (False, "it is damaged") if damage else _fit(file, indexes.get(file))
        return Entry("numba", function, path, size_of(file), detail, damage, usable, why)

    own = [file for file in files if _FILE.fullmatch(file.name)]
    indexes: dict[Path, Index] = {}  # the key is a data file that the index lists
    for file in (file for file in own if file.suffix == ".nbi"):
        try:
            index = read_index(file)
        except Exception as error:  # a damaged pickle can raise anything
            yield entry(file, "index", f"it cannot be read: {error}")
        else:
            indexes |= {file.parent / name: index for name in index.entries}
    for file in sorted({file for file in own if file.suffix == ".nbc"} | {*indexes}):
        detail = "not listed in any readable index"
        if known := indexes.get(file):
            signature, machine = known.entries[file.name]
            detail = f"{signature} for {machine[1]}, Numba {known.version}"
        try:
            with open_entry(file) as stream:
                yield entry(file, detail, "" if is_whole_pickle(stream) else "it is incomplete")
        except OSError as error:
            yield entry(file, detail, f"it cannot be read: {error}")


def _fit(file: Path, index: Index | None) -> tuple[bool | None, str]:
    return fit(file, index, _compiled_from(file)) if index else (False, "no index lists it")


def _compiled_from(file: Path) -> str:
    """Return the path of the entry's source file.

    The entry for a gufunc's loop has no listing, so we read the entry for its kernel.
    """
    return read_listing(file.with_name(file.name.removeprefix("guf-")))[0]
