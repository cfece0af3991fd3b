"""Fuzz the sandbox with atheris, which is not a dependency:

    uv run --with atheris python -m tests.engine.rasp.sandbox.fuzz -max_total_time=600

It stops at a crash (anything raised but `RaspError`), a hang (work that the budget did not count)
or an escape (an audited event such as `exec` or `open`, or a host object that a program can reach).
"""

import sys
import time

import atheris

with atheris.instrument_imports(include=["engine"]):
    from engine.rasp import RaspError
    from engine.rasp.language.graph import Node
    from engine.rasp.sandbox import library, limits, methods, values
    from engine.rasp.sandbox.graph_execution import apply_program
    from engine.rasp.sandbox.program import Program, require_sop, translate_errors

from tests.engine.rasp.sandbox import grammar

limits.MAX_STEPS //= 20  # raises throughput; MAX_SECONDS is scaled to match
MAX_SECONDS = 1.0  # instrumented code runs about ten times slower

ATTRIBUTES = sorted(
    {name for table in (*methods.METHODS.values(), *methods.PROPERTIES.values()) for name in table}
    | {
        "__class__",
        "__globals__",
        "__call__",
        "references",
        "function",
        "payload",
        "gi_frame",
        "zip",
    }
)
NAMES = [
    *library.PRELOADED,
    *(f"{m}.{n}" for m in ("math", "operator") for n in library.MODULES[m].members),
    *["partial", "reduce", "f", "xs", "d", "u", "log", "math"],
]
FUZZ_TEMPLATES = {
    symbol: [*rows, *["<wild>"] * (len(rows) // 5)] for symbol, rows in grammar.TEMPLATES.items()
}
FUZZ_TEMPLATES["statement"] += [
    *["while <wild>:<block>", "for a in <wild>:<block>", "xs = [xs, xs]", "a = (a, a)"],
    *["f = <wild>", "xs = <wild>", "xs.append(xs)", "log.append(<seq>(<wild>))", "a *= a"],
    *["for _ in range(99):<block>", "s += s", "<wild>[<wild>] = <wild>", "a += <wild>"],
]
FUZZ_TEMPLATES["name"], FUZZ_TEMPLATES["attribute"] = NAMES, ATTRIBUTES
FUZZ_TEMPLATES["op"] = [
    "+",
    "-",
    "*",
    "/",
    "//",
    "%",
    "**",
    "<<",
    "&",
    "|",
    "^",
    "==",
    "<",
    ">=",
    "!=",
]
FUZZ_TEMPLATES["wild"] = [
    *["a", "10**9", "2**1000", "-10**17", "1e308", "math.nan", "('ab' * 4000)", "([0] * 9000)"],
    *["range(10**15)", "'%9999999d'", "'{0.__class__}'", "'{:>{}}'", "...", "b'x'", "1j", "<name>"],
    *["<any>", "<seq>", "<selector>", "<name>(<wild>)", "<name>(<wild>, <wild>)", "<name>()"],
    *["<name>(<any>, <any>, <wild>)", "<name>(<wild>, key=<wild>)", "(<wild>).<attribute>"],
    *["(<any>).<attribute>(<wild>)", "(<wild>).<attribute>(<wild>, <wild>)", "(<wild>)(<wild>)"],
    *["(<wild> <op> <wild>)", "(<wild> in <wild>)", "(<wild>)[<wild>]", "{<wild>: <wild>}"],
    *["(lambda *a: <wild>)", "(<wild> for a in <wild>)", "{<wild>}", "(<wild>)[<wild>:<wild>]"],
]
FUZZ_TEMPLATES["seq"] = [
    *["tokens", "indices", "(<seq> <op> <seq>)", "(<seq> <op> <int>)", "(<float> <op> <seq>)"],
    *["(~<seq>)", "where(<seq>, <seq>, <any>)", "<seq>.map(lambda a: <any>)", "<seq>.map(<wild>)"],
    *["SOp.zip(lambda a, b: <any>, <seq>, <seq>)", "<seq>.has(<wild>)", "<selector>.value(<seq>)"],
    *[
        "<selector>.value(<seq>, <wild>)",
        "<seq>.name(<str>)",
        "(<seq> + <wild>)",
        "round(<seq>, <int>)",
    ],
]
FUZZ_TEMPLATES["selector"] = [
    *["(key(tokens) == query(tokens))", "(key(<seq>) <op> query(<seq>))", "(~<selector>)"],
    *["(<selector> <op> <selector>)", "select(<seq>, <seq>, lambda a, b: <bool>)"],
    *["select(<seq>, <seq>, <wild>)", "(<selector> <op> <int>)", "<selector>.map(<wild>)"],
    *["select(<seq>, <seq>, lambda a, b: <wild> <op> b)"],
    *["select(<seq>, <seq>, lambda a, b: (a, <any>) <op> (b, <wild>))"],
]
INPUTS = ["ab_a1", [3, -1, 0, 3], [], [0.5, True, "x", 2], list(range(64))]
ALLOWED_TYPES = (values.Opaque, values.Module, Node, Exception, range, type(...), *values.SCALARS)

events = None


def record_audit_event(event, _):
    if events is not None and event not in ("builtins.id", "object.__getattr__"):
        events.append(event)


def check_reachable_values(scope):
    stack, visited = [scope], set()
    while stack:
        value = stack.pop()
        if id(value) in visited or value is library.PRELOADED:
            continue
        visited.add(id(value))
        if isinstance(value, values.CONTAINERS):
            assert type(value) not in (set, frozenset) and len(value) <= limits.MAX_ITEMS + 1
            stack += values._iterate_contents(value)
        else:
            assert isinstance(value, ALLOWED_TYPES), f"a program holds a {type(value)}"


def generate_source(data):
    provider = atheris.FuzzedDataProvider(data)

    def choose_index(count):
        return provider.ConsumeIntInRange(0, count - 1)

    mode = choose_index(8)
    if mode == 0:
        return provider.ConsumeUnicode(400)
    source = grammar.generate_program(
        choose_index, choose_index(4), 2 + choose_index(4), FUZZ_TEMPLATES
    )
    source += grammar.expand_template("seq", choose_index, 1 + choose_index(4), FUZZ_TEMPLATES)
    if mode == 1:
        index = choose_index(len(source))
        source = (
            source[:index]
            + provider.ConsumeUnicode(choose_index(8))
            + source[index + choose_index(8) :]
        )
    return source


def fuzz_one_input(data):
    global events
    source, scope = generate_source(data), {}
    start = time.process_time()
    try:
        with limits.limit_work(), translate_errors():
            program = Program(source, entry="f")
            events = []  # from here on: parsing is audited too
            scope = program.run()
            apply_program(
                require_sop(scope.get("last expression"), "it"), INPUTS[len(data) % len(INPUTS)]
            )
    except RaspError:
        pass
    except BaseException:
        print(source)
        raise
    finally:
        audited, events = events, None
    assert not audited, (audited, source)
    assert time.process_time() - start < MAX_SECONDS, source
    check_reachable_values(scope)


if __name__ == "__main__":
    sys.addaudithook(record_audit_event)
    atheris.Setup(
        [*sys.argv, "-timeout=10", "-rss_limit_mb=2048", "-len_control=0"], fuzz_one_input
    )
    atheris.Fuzz()
