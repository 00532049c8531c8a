"""The guessing game's callbacks, which nbval never runs."""

import itertools
import re

import pytest

from warmcache import lab

pytestmark = pytest.mark.quick


@pytest.mark.slow
@pytest.mark.parametrize(
    ("control", "value", "says"),
    [
        ("fill", 5, "the same cache key"),
        ("offset", "2.5", "the same cache key"),
        ("dtype", "float64", "turns float64 into float32"),
        ("length", 4, "cause: shape"),
        ("dtype", "int32", "cause: dtype"),
        ("offset", "np.float32(1)", "cause: weak-type"),
        ("power", 3, "cause: static-arg"),
        ("container", "[{}]", "cause: pytree"),
        ("committed", True, "cause: placement"),
        ("renewed", True, "cause: new-function"),
    ],
)
def test_outcome_is_real_and_explained(control, value, says):
    game = lab.guessing_game()
    game.guess_compiled.click()
    assert "Score: 1 of 1" in game.history.value
    assert says not in game.history.value
    getattr(game, control).value = value
    game.guess_memory.click()
    assert says in game.history.value
    score = (
        "1 of 2. Correct in a row: 0" if says.startswith("cause") else "2 of 2. Correct in a row: 2"
    )
    assert f"Score: {score}." in game.history.value


CHANGES = {
    "shape": ("length", 4),
    "dtype": ("dtype", "int32"),
    "weak-type": ("offset", "np.float32(1)"),
    "static-arg": ("power", 3),
    "pytree": ("container", "[{}]"),
    "placement": ("committed", True),
    "new-function": ("renewed", True),
}


def latest_causes(game):
    game.guess_compiled.click()
    return set(re.findall(r"cause: ([\w-]+)", game.history.value.split("</tr>")[0]))


@pytest.mark.slow
@pytest.mark.parametrize("causes", [*itertools.combinations(CHANGES, 2), CHANGES], ids="+".join)
def test_every_part_of_the_key_that_changed_is_named(causes):
    game = lab.guessing_game()
    latest_causes(game)
    for control, value in map(CHANGES.get, causes):
        getattr(game, control).value = value
    assert latest_causes(game) == set(causes)


def test_shape_that_an_earlier_definition_had_is_not_called_forgotten():
    game = lab.guessing_game()
    for length, renewed in ((3, False), (4, False), (3, True)):
        game.length.value, game.renewed.value = length, renewed
        causes = latest_causes(game)
    assert causes == {"new-function"}
    game.length.value = 4
    assert latest_causes(game) == {"shape"}
    assert "was defined again since then" in game.history.value
