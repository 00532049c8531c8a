import os
from pathlib import Path

import pytest

from shortcuts import QUICK_COMPILES
from shortcuts.repeats import repeated_cells


def pytest_configure():
    path = [str(Path(__file__).with_name("startup")), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, path))
    os.environ.update(QUICK_COMPILES)  # before the tests' modules import the frameworks


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    repeats = repeated_cells([item for item in items if item.path.suffix == ".ipynb"])
    config.hook.pytest_deselected(items=repeats)
    items[:] = [item for item in items if item not in repeats]


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    os.environ.update(QUICK_COMPILES)
    if item.path.suffix == ".ipynb":  # a lesson gets the compilers that a learner has
        for name in QUICK_COMPILES:
            del os.environ[name]
