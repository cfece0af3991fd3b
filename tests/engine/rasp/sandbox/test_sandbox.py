"""The sandbox's limits, unsupported features and error messages."""

import ast
import math
import os
import subprocess
import sys
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.rasp import LimitError, RaspError, evaluate
from engine.rasp.sandbox import expressions, library
from engine.rasp.sandbox.graph_execution import SandboxGuard
from engine.rasp.sandbox.limits import MAX_DEPTH, MAX_STEPS, limit_work
from engine.rasp.sandbox.program import Program
from tests.engine.rasp.sandbox import grammar


def capture_error(source, error_class=RaspError):
    with pytest.raises(error_class) as caught:
        evaluate(source + "\ntokens" * ("tokens" not in source), [1, 2, 3])
    return str(caught.value)


@pytest.mark.parametrize(
    ("source", "substring"),
    [
        ("import os", "there are raspy, math"),
        ("from numpy import array", "cannot be imported"),
        ("from . import x", "cannot be imported"),
        ("from raspy import os", "has no attribute 'os'"),
        ("import math; math.__loader__", "has no attribute"),
        ("open('f')", "does not have it"),
        ("eval('1')", "does not have it"),
        ("__import__('os')", "does not have it"),
        ("__builtins__", "not defined"),
        ("().__class__", "choose from count, index"),
        ("(lambda: 0).__globals__", "has no attribute"),
        ("getattr(indices, 'payload')", "choose from has, heads"),
        ("(x for x in []).gi_frame", "has no attribute"),
        ("key(indices) == query(1).value(1)", "(key(a) == query(b)).value(x)"),
        ("(indices == 1).value(1)", "only a selector has .value"),
        ("from typing import List; isinstance([], List)", "such as int or list"),
        ("len.function", "has no attribute"),
        ("type('A', (), {})", "TypeError"),
        ("'{0.real}'.format(1)", "f-string"),
        ("'{0:{0.real}}'.format(1)", "f-string"),
        ("str.format('{0.real}', 1)", "f-string"),
        ("'a'.encode()", "has no attribute"),
        ("indices.line = 3", "use a variable"),
        ("class A: pass", "use functions"),
        ("with a: pass", "on its own"),
        ("list((lambda: (yield 1))())", "return a list"),
        ("async def f(): pass", "AsyncFunctionDef is not supported"),
        ("b'x'", "bytes"),
        ("(-1) ** 0.5", "complex"),
        ("1 +", "SyntaxError"),
        ("return 1", "outside function"),
        ("break", "outside loop"),
        ("assert 0, 'two\\nlines'", "AssertionError: two lines"),
        ("tokens.map(lambda x: next(y for y in []))", "StopIteration"),
    ],
)
def test_errors_name_the_line_and_an_alternative(source, substring):
    message = capture_error(f"x = 1\n{source}")
    assert message.startswith("line 2: ") and substring in message


DOUBLED = "x = (1,)\nfor _ in range(18):\n    x = (x, x, x, x)\n"


@pytest.mark.parametrize(
    "source",
    [
        "9**9**9",
        "1 << 10**10",
        "pow(9, 10**10)",
        "round(1, -10**10)",
        "x = 3\nwhile True:\n    x *= x",
        "'a' * 10**10",
        "10**10 * [0]",
        "x = [0]\nx *= 10**10",
        "x = 'a'\nwhile True:\n    x += x",
        "x = [0]\nwhile True:\n    x.extend(x)",
        "x = [0]\nwhile True:\n    x[:0] = x",
        "x = [0]\nfor y in x:\n    x.append(y)",
        "list(range(10**12))",
        "a, *b = range(10**12)",
        "print(*range(10**12))",
        "set(range(10**12))",
        "dict.fromkeys(range(10**12))",
        "0.5 in range(10**12)",
        "f'{1:9999999999}'",
        "f'{1.0:.{10**9}f}'",
        "'%9999999999d' % 1",
        "'{:>9999999999}'.format(1)",
        "'a'.ljust(10**10)",
        "('a' * 9000).replace('a', 'b' * 9000)",
        "('a' * 9000).join(['b'] * 9000)",
        "('a' * 9000).translate({97: 'b' * 9000})",
        "import math\nmath.factorial(10**9)",
        "import math\nmath.comb(10**9, 10**8)",
        "import math\nmath.perm(10**9, None)",
        "import math\nmath.prod(range(1, 10**9))",
        "{2**61 - 1: 0}",
        DOUBLED + "{x}",
        DOUBLED + "str(x)",
        DOUBLED + "x == x[:]",
        DOUBLED + "x in [x[:]]",
        DOUBLED + "sorted([x, x])",
        "x = []\nx.append(x)\nf'{x}'",
        "def f(): f()\nf()",
        "def f(x): return sorted([1], key=f)\nf(0)",
        "g = iter([1])\nfor _ in range(5000):\n    g = map(abs, g)\nnext(g)",
        "while True:\n    try:\n        pass\n    except BaseException:\n        pass",
        "try:\n    9**9**9\nexcept:\n    pass",
        "-" * 200 + "1",
        "-" * 20_000 + "1",
        "1" + "+1" * 20_000,
        "#" * 50_001,
        "x = tokens\nfor _ in range(1500):\n    x = x + 1\nx",
        "sum((key(1) == query(1)).value(tokens) for _ in range(25))",
        "SOp.zip(max, *[tokens + 10**9] * 6)",
        "tokens * 2**30",
        "tokens + 1e10",
        "tokens.map(str) * 2**30",
        "tokens ** 2**30",
        "tokens.map(lambda x: 'a' * 13)",
        "tokens.map(lambda x: chr(10**6) * 4)",
        "tokens + [2**31] * 3",
        "(key(1) == query(1)).value(tokens + 2**30)",
        "(key(0) == query(1)).value(tokens, 2**31)",
        "((key(tokens) + query(tokens)) * 2**30).value(1)",
    ],
    ids=lambda source: source[-40:],
)
def test_excessive_resource_use_raises_limit_error(source):
    assert capture_error(source, LimitError)


@pytest.mark.parametrize(
    ("line", "characters"),
    [
        ("'%.0s' % ([1.25e-300] * 5000,)", 55_000),
        ("[].index([1.25e-300] * 5000)", 55_000),
        ("[].index(chr(999_999) * 5000)", 50_000),
    ],
)
def test_discarded_formatting_output_is_charged(line, characters):
    with limit_work() as budget:
        Program(f"try:\n    {line}\nexcept ValueError:\n    pass").run()
    assert budget.steps > characters or sys.version_info >= (3, 14)  # 3.14 omits the value


@pytest.mark.parametrize(
    "body",
    [
        "f(0, 0)",
        "tokens.map(lambda x: f(x, x))([0])",
        "select(tokens, tokens, f).value(1)([1, 2])",
        "sorted([1], key=lambda x: f(x, x))",
        "sum(f(x, x) for x in [1])",
        "dict(a=dict(a={1: {1: f(0, 0)}}))",
        "((((f'{f(0, 0)}',),),),)",
        "try:\n        try: f(0, 0)\n        finally: pass\n    finally: pass",
        "@f\n    def g(): pass",
    ],
)
def test_the_depth_limit_triggers_before_the_host_recursion_limit(body):
    """Check that the result cannot depend on the caller's stack depth, which varies by thread."""

    def run_at_depth(frame_count):
        if frame_count:
            return run_at_depth(frame_count - 1)
        with limit_work(), pytest.raises(LimitError, match="too deeply"):
            Program(f"def f(a, b=0):\n    {body}\nf(0)").run()

    run_at_depth(50)


@pytest.mark.parametrize(
    ("fast_path", "general_path"),
    [
        ("x = [1, 2, 3]\nr = sum(x)", "x = (1, 2, 3)\nr = sum(x)"),
        ("x = (1, 2)\na, r = x", "x = [1, 2]\na, r = x"),
        ("x = [1, 2]\nr = x[1]", "x = (1, 2)\nr = x[1]"),
        ("r = 0x00000008 & 9", "r = 0xF0000008 & 9"),
        ("r = sum([0x0000000000000001] * 2) > 0", "r = sum([0x3000000000000001] * 2) > 0"),
    ],
)
def test_a_fast_path_has_the_result_and_the_cost_of_the_general_path(fast_path, general_path):
    def run_program(source):
        with limit_work() as budget:
            return Program(source).run()["r"], budget.steps

    assert run_program(fast_path) == run_program(general_path)


def run_under_limits(source, step_limit, depth):
    """Return the variable `r` or the error of `source`, and the steps up to `step_limit` + 1."""
    with limit_work() as budget:
        budget.limit, budget.depth = step_limit, depth
        try:
            result = Program(source).run()["r"]
        except (RaspError, TypeError) as error:
            result = repr(error)
    return result, min(budget.steps, step_limit + 1)


def list_near_limits(source):
    """Return `(step_limit, depth)` pairs that end `source` at each of its last steps or calls."""
    total_steps = run_under_limits(source, MAX_STEPS, 0)[1]
    limits = [(total_steps - margin, 0) for margin in range(0, 240, 3)]
    return limits + [(MAX_STEPS, MAX_DEPTH - margin) for margin in range(40)]


@pytest.mark.parametrize(
    "source",
    [
        "r = [a * b for a, b in zip([1, 2], (3, 4, 5))]",
        "r = list(zip('abc', range(2)))",
        "z = zip([1, 2], [3])\nr = list(z), next(z, 0), next(z, 0)",
        "x = [1, 2, 3]\nr = [(x.pop(), pair) for pair in zip(x, x)]",
        "z = zip([1], [2])\nr = tokens.map(lambda _: next(z)[0])([0])",
        "r = zip([], [])[0]",
    ],
)
def test_a_zip_of_two_sequences_matches_the_general_zip_at_every_limit(source, monkeypatch):
    limits = list_near_limits(source)
    actual = [run_under_limits(source, *pair) for pair in limits]
    monkeypatch.setattr(library, "_PLAIN_SEQUENCES", frozenset())
    assert actual == [run_under_limits(source, *pair) for pair in limits]


@pytest.mark.parametrize(
    "source",
    [
        "r = max(len('ab'), abs(-3), sum(range(4)))",
        "r = list(map(lambda x: min(x, 1), [0, 2]))",
        "try:\n    len(1)\nexcept TypeError:\n    r = len([])",
        "r = range(2**62)",
    ],
)
def test_an_inlined_builtin_call_matches_the_general_call_at_every_limit(source, monkeypatch):
    limits = list_near_limits(source)
    actual = [run_under_limits(source, *pair) for pair in limits]
    monkeypatch.setattr(expressions, "MAX_DEPTH", 0)  # no call is shallow enough to be inlined
    assert actual == [run_under_limits(source, *pair) for pair in limits]


@pytest.mark.parametrize("elements", ["[0.5, -2.5, 7.0, 0.5]", "[1.5, 2]", "[1.5, float('inf')]"])
def test_mapping_int_in_bulk_matches_a_call_per_element(elements, monkeypatch):
    source = f"try:\n    r = tokens.map(int)({elements})\nexcept OverflowError:\n    r = None"
    actual = run_under_limits(source, MAX_STEPS, 0)
    monkeypatch.delattr(SandboxGuard, "map_elements")
    assert actual == run_under_limits(source, MAX_STEPS, 0)


def test_a_selector_of_many_nodes_takes_little_memory():
    source = "s = key(tokens) * query(tokens)\nfor _ in range(300):\n    s /= 1.5\ns.value(1)"
    tracemalloc.start()
    try:
        assert evaluate(source, range(1, 301)) == [300] * 300
        assert tracemalloc.get_traced_memory()[1] < 80e6
    finally:
        tracemalloc.stop()


def test_everything_up_to_a_limit_is_allowed():
    assert evaluate("sum((key(1) == query(1)).value(1) for _ in range(24))", "a") == [24]
    assert evaluate("tokens + (2**31 - 2)", [1]) == [2**31 - 1]
    assert evaluate("SOp.zip(max, *[tokens + 10**9] * 5)", [1]) == [10**9 + 1]
    assert evaluate("SOp.zip(max, *[tokens] * 17)", "ab") == ["a", "b"]
    assert evaluate("SOp.zip(max, *[tokens / 7] * 3)", [1]) == [1 / 7]
    assert evaluate("tokens * 12", "a") == ["a" * 12]
    assert evaluate("tokens - float('inf')", [1]) == [-math.inf]
    assert evaluate("tokens.map(lambda x: 10**60 % 7)", [1]) == [10**60 % 7]
    assert evaluate("(key(indices) <= query(indices)).value(1)", "a" * 10_000)[-1] == 10_000
    with pytest.raises(LimitError, match="10,000"):
        evaluate("tokens", "a" * 10_001)


@pytest.mark.parametrize(
    "source",
    [
        "seen = []\ntokens.map(lambda x: seen.append(x))",
        "seen = []\ntokens.map(seen.append)",
        "seen = []\ntokens.map(lambda x: list.append(seen, x))",
        "seen = {}\ntokens.map(lambda x: seen.setdefault(0, x))",
        "seen = ({0: [set()]},)\ntokens.map(lambda x: seen[0][0][0].add(x))",
        "def f(x, seen=[]):\n    seen += [x]\ntokens.map(f)",
        "seen = [0]\ndef f(x):\n    seen[0] = x\ntokens.map(f)",
        "seen = [0] * 9\ndef f(x):\n    del seen[0]\ntokens.map(f)",
        "n = 0\ndef f(x):\n    global n\n    n += x\ntokens.map(f)",
        "def g():\n    n = 0\n    def f(x):\n        nonlocal n\n        n = x\n    return f\n"
        "tokens.map(g())",
        "counter = iter(range(99))\ntokens.map(lambda x: next(counter))",
        "counter = (n for n in range(99))\ntokens.map(lambda x: x in counter)",
        "from functools import partial\ntokens.map(partial(lambda s, x: s.append(x), []))",
        "from functools import cache\nbox = cache(lambda: [])\nbox()\n"
        "tokens.map(lambda x: box().append(x))",
        "seen = tokens([1])\ntokens.map(lambda x: seen.append(x))",
        "seen = []\nselect(tokens, tokens, lambda k, q: seen.append(k) == q).value(1)",
        "from operator import itemgetter\nseen = [[]]\n"
        "tokens.map(lambda x: itemgetter(0)(seen).append(x))",
        "seen = []\nselect(tokens, tokens, lambda k, q: seen.append(k)).value(1)",
        "def f(x):\n    try:\n        seen.append(x)\n    except:\n        return 0\n"
        "seen = []\ntokens.map(f)",
    ],
    ids=lambda source: source[-40:],
)
def test_mapped_functions_cannot_keep_state(source):
    assert "must be pure" in capture_error(source)


def test_a_mapped_function_cannot_store_cache_entries():
    source = """from functools import cache
box = cache(lambda: [])
tokens.map(lambda x: box().append(x) or len(box()))"""
    assert evaluate(source, [1, 2, 3]) == [0, 0, 0]


def test_mapped_functions_may_change_what_they_create():
    source = """
table = [10, 20]
def f(x):
    mine, total = table.copy(), 0
    mine.append(x)
    def add(y):
        nonlocal total
        total += y
    for y in mine:
        add(y)
    return total
tokens.map(f)([0])
table.append(100)
tokens.map(f)"""
    assert evaluate(source, [1, 2]) == [131, 132]


FORMULAS = {
    "int": [
        *["a", "b", "2", "outer", "a", "b", "0", "True"],
        *[
            "min(<int>, <int>)",
            "max(<int>, <int>)",
            "(<int> + <int>)",
            "(<int> * <int>)",
            "(<int> // <int>)",
        ],
        *["(<int> % <int>)", "(-<int>)", "abs(<int>)", "(<int> and <int>)", "(<int> or <int>)"],
        *["(<int> if <int> else <int>)", "(<int> < <int> <= <int>)", "(not <int>)", "(~<int>)"],
        *["(<int> == <int>)", "(<int> & <int>)", "(<int> / <int>)", "a", "b"],
    ]
}


SHAPES = [
    "f = lambda a, b: {}",
    "def f(a, b, outer=5):\n 'Doc.'\n a = {}\n if {}:\n  b = {}\n  return {}\n return {}",
    "def f(a, b):\n if {}:\n  return {}\n elif {}:\n  return {}",
    "def f(a, b):\n if {}:\n  a = {}\n else:\n  b = {}\n return {}",
]


ONE_SIDED = {
    "int": [
        *FORMULAS["int"],
        *["int(a)", "divmod(b, 3)[1]", "len(str(a))", "(a in (0, 1))", "bool(<int>)"],
        *["((a, 1) < (b, <int>))", "((a % 2, a) >= (b % 2, b))", "((a,) == (b,))"],
        *["(str(a) < str(b))", "twice(<int>)", "gap(<int>, <int>)", "sum(x for x in [a, 1])"],
    ]
}
PREDICATES = [
    *SHAPES,
    "def f(a, b):\n a, c = divmod(a, 2)\n b, a = {}, {}\n return c or {}",
    "def f(a, b):\n xs = [a, 1]\n c = xs.pop()\n return len(xs) + c == {}",
    "def f(a, b):\n try:\n  a -= {}\n except TypeError:\n  return 1\n else:\n  b *= {}\n return {}",
    "def f(a, b):\n xs = [a]\n ys = xs\n ys += [1]\n return len(xs) > {}",
    "def f(a, b):\n c = (a := a + 1)\n return {} > c",
]


USES = {
    "SOp.zip(f, tokens, indices)": lambda f, xs: list(map(f, xs, range(len(xs)))),
    "select(tokens, tokens, f).value(2 ** indices)": lambda f, xs: [
        sum(2**j for j, k in enumerate(xs) if f(k, q)) for q in xs
    ],
}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(("use", "compute_expected"), USES.items(), ids=["zip", "select"])
@settings(max_examples=120)
@given(st.randoms(use_true_random=True), st.sampled_from([[3, 0, -2, 1], [True, 0.5, 0], "ab"]))
def test_vectorized_evaluation_matches_elementwise_python(use, compute_expected, rng, sequence):
    parts = [
        grammar.expand_template("int", rng.randrange, rng.randrange(4), ONE_SIDED) for _ in range(5)
    ]
    helpers = "outer = 3\ntwice = lambda x: x + x\ngap = lambda x, y: abs(x - y)\n"
    definition, scope = helpers + rng.choice(PREDICATES).format(*parts), {}
    exec(definition, scope)
    try:
        expected = compute_expected(scope["f"], sequence)
    except (TypeError, ValueError, ZeroDivisionError):
        with pytest.raises(RaspError, match=r"TypeError|ValueError|ZeroDivisionError"):
            evaluate(f"{definition}\n{use}", sequence)
    else:
        if all(len(x) <= 12 for x in expected if isinstance(x, str)):
            assert repr(evaluate(f"{definition}\n{use}", sequence)) == repr(expected)


def test_an_infinite_loop_in_an_untaken_branch_is_ignored():
    source = """
def steps_down(n):
    while n != 0:
        n -= 1
    return 1
select(tokens, tokens, lambda k, q: k > abs(q) and steps_down(k)).value(1)"""
    assert evaluate(source, [-1, 2, 0]) == [1, 0, 1]


@given(st.text(max_size=60) | st.text("tokens.map()[]:,=+*1 \n\\'\x00\ud800", max_size=30))
def test_any_source_gives_a_list_or_a_clear_error(source):
    try:
        assert len(evaluate(source, "abc")) == 3
    except RaspError as error:
        assert str(error).isprintable() and str(error)


def test_parsing_is_retried_after_a_system_error(monkeypatch):
    pending_errors, parse = [SystemError("AST constructor recursion depth mismatch")] * 2, ast.parse

    def parse_or_fail(*args):
        if pending_errors:
            raise pending_errors.pop()
        return parse(*args)

    monkeypatch.setattr(ast, "parse", parse_or_fail)
    assert evaluate("tokens + 1", [1]) == [2] and not pending_errors


def test_the_order_of_a_set_does_not_depend_on_the_process():
    code = (
        "from engine.rasp import evaluate;"
        "print(evaluate('indices.map(lambda i: list(set(\"dcba\") | {\"e\"})[i])', 'xxxxx'))"
    )
    environment = {**os.environ, "PYTHONHASHSEED": "7"}
    process = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    assert process.stdout.decode().strip() == str(list("abcde"))


def test_dense_code_is_rejected_but_a_long_table_is_accepted():
    with pytest.raises(LimitError, match="too many statements"):
        Program("a\n" * 24_000)
    assert evaluate(f"table = {[7] * 9000}\ntokens.map(lambda i: table[i])", [8999]) == [7]
