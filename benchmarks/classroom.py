"""Measure how long the board takes to refresh: `python -m benchmarks.classroom`.

The learners are simulated, with 100 attempts each. The exit status is 1 if 200 learners take a
second, or if 800 learners take more than six times as long as 200.
"""

import sys
import tempfile
import time
import zipfile
from pathlib import Path
from statistics import median

from authoring.made_up_class import fill, made_up
from warmcache import lab
from warmcache.course.backup.manifest import MEMBER, Manifest

SIZES, ATTEMPTS = (50, 200, 800), 100


def fill_with_zips(folder: Path, size: int, attempts_each: int) -> None:
    for number in range(size):
        passed, attempts = made_up(number, attempts_each)
        with zipfile.ZipFile(folder / f"{number}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(MEMBER, Manifest(passed, {}, {}, attempts).encode())


def refresh_seconds(size: int, as_zips: bool) -> float:
    with tempfile.TemporaryDirectory() as folder:
        (fill_with_zips if as_zips else fill)(Path(folder), size, ATTEMPTS)
        times = []
        for _ in range(5):
            start = time.perf_counter()
            board = lab.classroom(folder)
            times.append(time.perf_counter() - start)
            assert f"{size} learners" in board.board.value
            board.close()
    return median(times)


def main() -> int:
    failures = 0
    for kind in ("dropped files", "zips"):
        seconds = {size: refresh_seconds(size, kind == "zips") for size in SIZES}
        print(f"{kind:14}", *(f"{size}: {each:.2f} s " for size, each in seconds.items()))
        failures += seconds[200] >= 1 or seconds[800] > 1.5 * 4 * seconds[200]
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
