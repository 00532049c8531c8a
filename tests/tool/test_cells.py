"""`%%watch` in a real kernel."""

import re
from contextlib import closing

import pytest

pytestmark = pytest.mark.pinned


@pytest.fixture
def kernel(tmp_path):
    from kernels import Kernel

    with closing(Kernel(tmp_path)) as started:
        started.run("%load_ext warmcache")
        yield started


@pytest.mark.slow
def test_cell_runs_as_it_would_and_reports(kernel):
    kernel.run("from numba import njit\nf = njit(lambda x: x)\nf(1)")
    shown = kernel.run("%%watch seen\n\nprint('hello')\n%time y = 0\ny = f(1.5)\ny + 1")
    assert "dtype at cell 3, line 5: y = f(1.5) `<lambda>` compiled again: `x` was `int64`" in shown
    assert shown.startswith("hello")
    assert " 2.5" in shown
    assert kernel.run("y, seen.events[0].where") == "(1.5, '<cell>[3]:5')"
    nothing = "0 compiles, 0 disk loads, 0 findings."
    assert kernel.run("%%watch\n6 * 7;") == nothing
    assert kernel.run("%%watch\nimport asyncio\nawait asyncio.sleep(0, 42)") == f"42{nothing}"
    assert "1 compile," in kernel.run("%%watch\n%%time\nf(True)")
    assert "1 compile," in kernel.run("get_ipython().run_cell_magic('watch', '', 'f(1j)')")


@pytest.mark.slow
def test_cell_that_raises_or_is_misused(kernel):
    shown = kernel.run("%%watch\nimport jax\njax.jit(lambda: 1)()\n1 / 0")
    assert kernel.failed
    assert "1 compile" in shown
    assert "ZeroDivisionError" in shown
    assert "File" not in shown
    shown = kernel.run("%%watch\nimport numba\nnumba.njit(lambda: object())()")
    assert "TypingError" in shown
    assert not re.search(r"warmcache[/\\]", shown)
    assert "Use `%%watch`" in kernel.run("%%watch two words\npass")
    assert "SyntaxError" in kernel.run("%%watch\ndef (")
    assert kernel.run("6 * 7") == "42"


@pytest.mark.slow
def test_earlier_cells_are_compared_and_checked(kernel):
    kernel.run("import jax\nLR = 0.1\nstep = jax.jit(lambda x: x * LR)\nold = jax.jit(lambda: LR)")
    kernel.run("def serve(x):\n    return jax.jit(lambda y: y + 1)(x)\nold()")
    assert "0 findings" in kernel.run("%%watch\nstep(1.0), serve(1.0);")
    kernel.run("LR = 0.5")
    shown = kernel.run("%%watch\nstep(1.0);")
    assert "stale-global at cell 4, line 2" in shown
    assert "`LR` was `0.1` and is now `0.5`" in shown
    assert "could not check whether `LR` changed" in kernel.run("%%watch\nold();")
    assert "new-function at cell 3, line 2" in kernel.run("%%watch\nserve(1.0);")
    kernel.run("step = jax.jit(lambda x: x * LR)")
    assert "0 findings" in kernel.run("%%watch\nstep(1.0);")


@pytest.mark.slow
def test_ipython_7_which_does_not_name_its_cells(kernel):
    """This simulates IPython 7, by removing the method that it lacks."""
    kernel.run("from IPython.core import compilerop as c; del c.CachingCompiler.format_code_name")
    shown = kernel.run("%%watch\nimport jax\njax.jit(lambda: 1)();")
    assert "cell 3, line 3" in shown
    assert "1 compile, 0 disk loads, 0 findings." in shown


@pytest.mark.slow
def test_verify_option(kernel):
    kernel.run("import jax\nLR = 1.0\nstep = jax.jit(lambda x: x * LR)\nstep(1.0);")
    assert "0 findings. Checked 1 call" in kernel.run("%%watch --verify\nstep(1.0);")
    kernel.run("%%watch --verify kept\nLR = 2.0\nstep(1.0);")
    assert "stale-result" in kernel.run("print(kept.findings[0].cause)")
