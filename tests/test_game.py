"""The guessing game's callbacks, which nbval never runs."""

import pytest

from warmcache import lab

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ("control", "value", "says"),
    [
        ("fill", 5, "seen before"),
        ("offset", "2.5", "seen before"),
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
    score = "1 of 2. In a row: 0" if says.startswith("cause") else "2 of 2. In a row: 2"
    assert f"Score: {score}." in game.history.value
