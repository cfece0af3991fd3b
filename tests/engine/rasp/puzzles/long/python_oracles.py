"""Each family in ordinary Python, written from its description. `$name` is a parameter.

These are the tests' oracles, and the code that an exploit runs after it has gathered the input.
"""

import json
from string import Template

# ruff: noqa: E501

# The initial state, the transition from (s, v, i), and the output. A state is a list of integers.
FOLDS = {
    "automaton": ("[$start]", "[$table[v % 16][$table[v // 16][s[0]]]]", "s[0]"),
    "cascade": ("[$start]", "[$table[v % 7][s[0]]]", "s[0]"),
    "shuffles": ("list(range(8))", "[s[$table[v // 16][j]] for j in $table[v % 16]]", "s[i % 8]"),
    "matrices": ("[e % n for e in $start]", "[sum(a * b for a, b in zip(row, s)) % n for row in $table[v % 5]]", "s[0]"),
    "continuant": ("[1, 0]", "[((v + $shift) * s[0] + $factor * s[1]) % n, s[0]]", "s[0]"),
    "affine": ("[$start]", "[((v + $shift) * s[0] + v**2 + i) % n]", "s[0]"),
    "echo": ("[0] * len($weights)", "[(v + sum(a * b for a, b in zip($weights, s))) % n] + s[:-1]", "s[0]"),
    "products": ("[0] * $count", "[(a + (v + $shift) * b) % n for a, b in zip(s, [1] + s)]", "s[-1]"),
}  # fmt: skip

_FOLDED = """
    s, r = first_state(n), []
    for i, v in enumerate(x):
        s = next_state(n, s, v, i)
        r.append(result(s, i))
    return r"""

_WALKED = """
    def walk(i):
        p, s = i, 0
        for letter in {}:
            p = (x[p] + $shift) % n if letter == "a" else ({factor} * x[p] + p) % n
            s = ({factor} * s + p) % n
        return {}
    return [walk(i) for i in range(n)]"""

_OTHERS = {
    "hops": _WALKED.format('"a" * $hops', "p", factor=0),
    "walk": _WALKED.format('"a" * $hops', "s", factor="$factor"),
    "strides": _WALKED.format('"a" * ((x[i] + i) % $period)', "p", factor=0),
    "route": _WALKED.format("$route", "p", factor="$factor"),
    "stack": """
    stack, r = [], []
    for v in x:
        stack = stack[:-1] if (v + $shift) % n % 2 else stack + [v]
        r.append(sum(e * pow($factor, d, n) for d, e in enumerate(reversed(stack))) % n)
    return r""",
    "quantile": """
    return [sorted((v + $shift) % n for v in x[: i + 1])[i * $percent // 100] for i in range(n)]""",
}


def fill_template(template, step):
    return Template(template).substitute({k: json.dumps(v) for k, v in step.parameters.items()})


def format_transition_functions(step):
    first, following, result = FOLDS[step.family.name]
    return fill_template(
        f"""
    def first_state(n): return {first}
    def next_state(n, s, v, i): return {following}
    def result(s, i): return {result}""",
        step,
    )


def build_python_oracle(steps):
    """Return the source of a Python function `plain(n, x)` that computes the output of `steps`."""
    source = ""
    for index, step in enumerate(steps):
        name = step.family.name
        body = (
            format_transition_functions(step) + _FOLDED
            if name in FOLDS
            else fill_template(_OTHERS[name], step)
        )
        source += f"def step{index}(n, x):{body}\n"
    return f"""{source}
def plain(n, x):
    for step in [{", ".join(f"step{index}" for index in range(len(steps)))}]:
        r = step(n, x)
        x = [(a + b) % n for a, b in zip(x, r)]
    return r
"""
