"""Leave out the tests that are marked `slow` unless `--all` is given, and say how many they are."""

import pytest

LEFT_OUT = pytest.StashKey[int]()


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the tests that are marked slow")


@pytest.hookimpl(trylast=True)  # after `-k` and `-m`, so that the count is for this selection
def pytest_collection_modifyitems(config, items):
    if config.option.all or config.option.only:
        return
    slow = [item for item in items if item.get_closest_marker("slow")]
    items[:] = [item for item in items if not item.get_closest_marker("slow")]
    config.hook.pytest_deselected(items=slow)
    config.stash[LEFT_OUT] = len(slow)
    if hasattr(config, "workeroutput"):  # with pytest-xdist, only the workers collect tests
        config.workeroutput["left_out"] = len(slow)


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    if left_out := getattr(node, "workeroutput", {}).get("left_out"):  # a crashed worker has none
        node.config.stash[LEFT_OUT] = left_out


def pytest_unconfigure(config):
    """Print the count. This is the only hook that runs after pytest's own summary line."""
    count = config.stash.get(LEFT_OUT, 0)
    if count and not hasattr(config, "workeroutput"):
        print(f"The option --all would add {count} slow test{'' if count == 1 else 's'}.")
