import os
from pathlib import Path

import pytest

from shortcuts import QUICK_COMPILES


def pytest_configure():
    path = [str(Path(__file__).with_name("startup")), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, path))
    os.environ.update(QUICK_COMPILES)  # before the tests' modules import the frameworks


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    os.environ.update(QUICK_COMPILES)
    if item.path.suffix == ".ipynb":  # a lesson gets the compilers that a learner has
        for name in QUICK_COMPILES:
            del os.environ[name]
