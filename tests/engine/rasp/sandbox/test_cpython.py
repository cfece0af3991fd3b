"""Differential tests of the interpreter against CPython, on random programs and idioms."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.rasp.sandbox.limits import limit_work
from engine.rasp.sandbox.program import Program, translate_errors
from tests.engine.rasp.sandbox import grammar


def run_in_sandbox(source):
    with limit_work(), translate_errors():
        return Program(source).run()


def run_in_cpython(source):
    scope = {}
    exec(source, scope)
    return scope


def normalize_value(value):
    """Return a comparable form of `value`, with explicit types and sorted sets."""
    if isinstance(value, set | frozenset):
        return "set", sorted(
            map(repr, (set if isinstance(value, set) else frozenset).__iter__(value))
        )
    if isinstance(value, dict):
        return "dict", [
            (normalize_value(key), normalize_value(item)) for key, item in value.items()
        ]
    if isinstance(value, list | tuple):
        return type(value).__name__, list(map(normalize_value, value))
    return repr(value)


def assert_same_variables(source, names):
    actual, expected = run_in_sandbox(source), run_in_cpython(source)
    for name in names:
        assert normalize_value(actual[name]) == normalize_value(expected[name]), source


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@settings(max_examples=90)
@given(st.randoms(use_true_random=True))
@pytest.mark.slow
def test_random_programs_end_in_the_same_state(rng):
    assert_same_variables(
        grammar.generate_program(rng.randrange), ["log", "a", "b", "s", "xs", "d", "u"]
    )


IDIOMS = [
    "def fact(n):\n    return 1 if n < 2 else n * fact(n - 1)\nr = fact(64)",
    "from functools import lru_cache\n@lru_cache(maxsize=None)\n"
    "def fib(n):\n    return n if n < 2 else fib(n - 1) + fib(n - 2)\nr = fib(40)",
    "import functools\n@functools.cache\ndef f(a, b=0):\n    return [a]\nr = f(1) is f(1)",
    "def f(x, seen=[]):\n    seen.append(x)\n    return seen\nf(1)\nr = f(2)",
    "r = [f() for f in [lambda i=i: i for i in range(3)]]",
    "x = 5\nr = [x for x in range(x)], x",
    "for i in range(10**12):\n    if i == 3:\n        break\nr = i",
    "r = any(1 // x for x in [1, 0])",
    "g = (x for x in [1, 2, 3])\nr = next(g), list(g), list(g)",
    "r = {(a, b): (a + b) % 10 for a in range(10) for b in range(10)}[9, 4]",
    "r = sorted({'b': 1, 'a': 1, 'c': 0}.items(), key=lambda kv: (-kv[1], kv[0]))",
    "r = list(zip(*[(1, 'a'), (2, 'b')]))",
    "import string\nr = string.digits.index('7'), list(map(str.isdigit, 'a1'))",
    "import operator as op\nfrom functools import reduce\nr = reduce(op.or_, [1, 2, 8])",
    "from math import *\nr = ceil(log2(64)), isinf(inf), lcm(4, 6), perm(5, 2), comb(60, 58)",
    "from typing import Any, Optional\ndef f(x: Optional[int] = None) -> 'SOp':\n    ...\nr = f()",
    "from __future__ import annotations\nx: Undefined = 1\nr = x",
    "try:\n    import no_such_module\nexcept ImportError:\n    r = 1",
    "try:\n    raise Exception('no')\nexcept ValueError:\n    r = 1\nexcept:\n    r = 2",
    "def f():\n    try:\n        1 / 0\n    finally:\n        return 4\nr = f()",
    "def f():\n    x += 1\nx = 1\ntry:\n    f()\nexcept UnboundLocalError:\n    r = 'unbound'",
    "x = 1\ndel x\ntry:\n    x\nexcept NameError:\n    r = 0",
    "a = b = [1]\na += (2,)\nr = b",
    "r = int('ff', 16), int('101', base=2), float('-inf'), round(2.5), 7 // -2, -7 % 3, 10**40",
    "r = f'{3.14159:.2f} {\"a\":*^5} {255:#x} {1234567:,} {{}}', '%05.1f%%' % 2.5",
    "r = frozenset('ab') | {'c'}, {frozenset([1]): 2}[frozenset([1])], str({1, 2}), str(set())",
    "r = hasattr('a', 'upper'), hasattr(1, 'upper'), getattr('a', 'upper')(), type(1) is int",
    "r = isinstance(None, type(None)), isinstance(True, int), type(True) == bool, str(type(1))",
    "n = 70\n" + "".join(f"{'el' * (i > 0)}if n == {i}:\n    r = {i}\n" for i in range(99)),
    "r = " + "abs(" * 60 + "1" + ")" * 60,
    "r = " + " + ".join(["1"] * 80),
    "from typing import List, Union\nT = Union[int, List]\nr = isinstance(1, str | None | int)",
    "from functools import wraps\ndef twice(f):\n    @wraps(f)\n    def g(x):\n"
    "        return f(f(x))\n    return g\nr = twice(abs)(-1), type(1).__name__",
    "from operator import itemgetter\nr = min(['ab', 'ba'], key=itemgetter(1)), "
    "itemgetter(1, 0)('ab')",
    "from typing import TypeVar, cast\nT = TypeVar('T')\nr = cast(T, 1)",
    "r = isinstance('a', (str, bytes)), isinstance(1, complex), max(1, True, 1.0), min(0.0, 0)",
    "match = '<'\nr = [c for c in 'a<' if c != match]",
]


@pytest.mark.parametrize("source", IDIOMS, ids=range(len(IDIOMS)))
def test_an_idiom_gives_the_same_result_as_cpython(source):
    assert_same_variables(source, ["r"])
