"""The guessing game's callbacks, which nbval never runs."""

import pytest

from warmcache import lab


@pytest.mark.parametrize(
    ("control", "value", "says"),
    [
        ("fill", 5, "seen before"),
        ("offset", "2.5", "seen before"),
        ("dtype", "float64", "turns float64 into float32"),
        ("length", 4, "[shape]"),
        ("dtype", "int32", "[dtype]"),
        ("offset", "np.float32(1)", "[weak-type]"),
        ("power", 3, "[static-arg]"),
        ("container", "[{}]", "[pytree]"),
        ("committed", True, "[placement]"),
        ("renewed", True, "[new-function]"),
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
    assert f"Score: {1 if says.startswith('[') else 2} of 2" in game.history.value
