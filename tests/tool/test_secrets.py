"""Reports and stored files contain no long string, and no string from outside the source."""

import dataclasses
import enum
import gzip
import os
import random
import string
import types
from collections import namedtuple
from pathlib import Path

import numpy as np
import pytest

from warmcache.values.descriptions import describe, described
from warmcache.values.redaction import hidden, quotable_lines, without_secrets

PROGRAM = """
import collections, dataclasses, os, sys, jax, numba, numpy as np, warmcache
jax.config.update("jax_compilation_cache_dir", "cache")
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
TOKEN, OTHER = os.environ["TOKEN"], sys.argv[1]
SETTINGS, KEY = {"rate": 0.1, "token": TOKEN, TOKEN: 1}, "rate"
LONG = "in-the-source-but-q7q7q7-is-long"
BYTES, PAIR = TOKEN.encode(), (TOKEN, 1)

@dataclasses.dataclass(frozen=True)
class Config:
    rate: float
    token: str

class Bare(collections.UserString):
    def __repr__(self):
        return self.data

jax.tree_util.register_pytree_node(Bare, lambda bare: ((), bare), lambda bare, _: bare)

@numba.njit(cache=True)
def size():
    return len(TOKEN) + len(BYTES) + PAIR[1] + len(LONG)

@numba.njit(cache=True)
def by_value(text, default=TOKEN):
    return len(numba.literally(text))

pick = numba.njit(lambda named: named["n"])
literal_dict = numba.njit(lambda: pick({"n": 1, "key": TOKEN}))

def step(x, c):
    jax.debug.print(TOKEN + "{}", 0 * SETTINGS[KEY]) if LONG else None
    return 1

step = jax.jit(step, static_argnums=1)
step(1.0, Config(0.1, TOKEN))
with warmcache.watch() as report:
    step(1.0, Config(0.2, TOKEN)), step(1.0, Config(0.2, OTHER)), step(1.0, Bare(TOKEN))
    step({TOKEN: 1.0}, 0), step(Bare(TOKEN), 0), step(1.0, "q7q7q7-on-the-line-of-the-call")
    size(), by_value(TOKEN), literal_dict()
    numba.njit(lambda rows: 1)(np.zeros(1, [("x", "f4"), (TOKEN + " (a), b", "f4")]))
    TOKEN = SETTINGS["token"] = OTHER
print(report, report._repr_html_(), report.events, report.captures, file=sys.stderr)
for folder in os.environ["WARMCACHE_CAPTURE"].split(os.pathsep):
    sys.stderr.writelines(open(os.path.join(folder, name)).read() for name in os.listdir(folder))
"""
FILES = "--json=report.json", "--html=report.html"


@pytest.mark.slow
def test_nothing_that_is_written_has_a_secret(project):
    project.write(PROGRAM)
    for number in (1, 2):  # the second run loads Numba's stale entry, and compares with the first
        secret = f"{'x' * number}q7q7"
        variables = {
            "TOKEN": f"sk {secret}",
            "JAX_KEY": secret,
            "XLA_FLAGS": f"--xla_dump_hlo_module_re={secret}",
        }
        done = project.warmcache("run", *FILES, "main.py", f"z{secret}", **variables)
        assert done.returncode == 0, done.stderr
        stored = list(Path(os.environ["WARMCACHE_HOME"]).rglob("*.gz"))
        written = [gzip.decompress(file.read_bytes()).decode() for file in stored]
        written += [done.stderr, *(each.read_text() for each in project.folder.glob("report.*"))]
        written += [project.warmcache("cache", ".").stdout]
        assert stored
        for text in written:
            assert "q7q7" not in text, text[max(0, text.index("q7q7") - 200) :][:300]
    said = " ".join(done.stderr.split())
    assert f"`TOKEN` was `{hidden('sk xq7q7')}` and is now `{hidden('sk xxq7q7')}`" in said
    assert "static `c.rate` was `0.1` and is now `0.2`." in said


IN_THE_SOURCE = """
import jax, os
f = jax.jit(lambda x, password: x, static_argnames="password")
f(1.0, password="wxyz")  # the old key was wxyz-0123456789abcdef
f(1.0, password="wxyz two")  # and then wxyzthree
f(1.0, password=os.environ["THIRD"])
f(1.0, password=os.getenv("DB_PASSWORD", "wxyzfour"))
for _ in range(3):
    jax.jit(lambda x: x + len("wxyzfive"))(1.0)  # wxyz
"""


@pytest.mark.slow
def test_comments_and_passwords_in_the_source_are_not_reported(project):
    project.write(IN_THE_SOURCE)
    done = project.warmcache("run", *FILES, "main.py", THIRD="wxyzthree")
    assert 'f(1.0, password="...")\n' in done.stderr
    assert 'jax.jit(lambda x: x + len("..."))(1.0)\n' in done.stderr
    for text in (done.stderr, *(each.read_text() for each in project.folder.glob("report.*"))):
        assert "wxyz" not in text


@pytest.mark.quick
def test_quoted_lines_keep_their_numbers_and_lose_every_string_and_comment():
    generator = random.Random(0)
    for _ in range(500):
        pieces = generator.choices(["wxyz", "#", "'", '"', "\\", "\n", "é", "\t", "\f"], k=8)
        text = "".join(pieces)
        escaped = text.replace("\\", "\\\\").replace('"', '\\"')
        literal = generator.choice([repr(text), f'"""{escaped}"""'])
        statement = f"f({literal}, 7)  # it's {text!r}"
        compile(source := f"{statement}\ng(8)\n", "generated", "exec")
        lines = quotable_lines(source)
        assert "".join(lines) == 'f("...", 7)g(8)'
        assert lines[statement.count("\n") + 1] == "g(8)"


@pytest.mark.quick
@pytest.mark.parametrize(
    "line",
    [
        "connect(user, password='wxyz')",
        'API_KEY: str | None = b"wxyz"',
        '{"client_secret": "wxyz"}',
        'settings["token"] = """\nwxyz"""',
        "SECRET_KEY = 'wx#yz wxyz'",
    ],
)
def test_string_with_a_secrets_name_is_removed_and_others_stay(line):
    kept = without_secrets(f"{line}\nf(tokenizer='bpe', colour='#abc', key='rate')")
    assert "wx" not in kept
    assert kept.endswith("f(tokenizer='bpe', colour='#abc', key='rate')")


Pair = namedtuple("Pair", "first second")


@dataclasses.dataclass
class Box:
    content: object


class Loud:
    def __init__(self, content):
        self.content = content

    def __repr__(self):
        raise AssertionError("this is the user's code")


class Equal(Loud):
    def __eq__(self, other):
        return True


AROUND = [
    lambda x: [1, x],
    lambda x: (x,),
    lambda x: {"key": x},
    lambda x: Pair(x, 2),
    lambda x: types.SimpleNamespace(content=x),
    Box,
    Loud,
    Equal,
]
HOLDING = [
    str,
    str.encode,
    Path,
    np.str_,
    ValueError,
    lambda text: enum.Enum("Mode", [text])(1),
    lambda text: namedtuple("Row", [text])(1),
    lambda text: {text: 1},
    lambda text: {text},
    lambda text: np.array([text]),
    lambda text: np.zeros(1, [(text, "f4")]),
    lambda text: np.dtype([(text, "f4")]),
    lambda text: types.SimpleNamespace(**{text: 1}),
]


@pytest.mark.quick
def test_outside_text_is_hidden_wherever_it_sits():
    generator = random.Random(0)
    for _ in range(500):
        secret = "".join(generator.choices(string.ascii_letters, k=generator.randint(8, 60)))
        value = generator.choice(HOLDING)(secret)
        for around in generator.choices(AROUND, k=generator.randrange(4)):
            value = around(value)
        found = described("value", value, "")
        assert secret[:8] not in repr([found, *found.fields])


@pytest.mark.quick
def test_short_texts_of_the_source_are_shown():
    assert describe(Box({"train": f"layer_{3}"})) == "Box(content={'train': 'layer_3'})"
    assert describe("a sentence that stands here, and is over the limit").startswith(
        "<50 characters, "
    )
