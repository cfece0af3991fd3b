"""Random Python in the supported subset, for the comparison with CPython and for fuzzing.

`<symbol>` in a template is a nonterminal. The first `LEAVES[symbol]` templates of each symbol are
terminal. `choose_index(n)` returns an integer in [0, n).
"""

# ruff: noqa: E501
import re
import textwrap


def _split_templates(text):
    return [row.strip().replace("\\n", "\n") for row in re.split(r" ; |\n", text) if row.strip()]


TEMPLATES = {
    "int": _split_templates(r"""
        a ; b ; 0 ; 1 ; 2 ; -3 ; 7 ; True
        (<int> + <int>) ; (<int> - <int>) ; (<int> * <int>) ; (<int> // <int>) ; (<int> % <int>)
        (<int> ** 2) ; (<int> << 3) ; (<int> >> 1) ; (<int> & <int>) ; (<int> | <int>)
        (<int> ^ <int>) ; (-<int>) ; (~int(<int>)) ; abs(<int>) ; len(<str>) ; len(<list>)
        len(<dict>) ; len(<set>) ; sum(<list>) ; sum(<list>, <int>) ; max(<list>, default=<int>)
        min(<int>, <int>) ; max(<list>, key=lambda v: <int> - v) ; <list>[<int>] ; <dict>[<str>]
        <dict>.get(<str>, <int>) ; <str>.find(<str>) ; <str>.count(<str>) ; ord(<str>) ; int(<str>)
        int(<float>) ; round(<float>) ; round(<int>, -1) ; <list>.index(<int>) ; <list>.count(<int>)
        (<int> if <bool> else <int>) ; (<int> and <int>) ; (<int> or <int>) ; f(<int>)
        f(<int>, y=<int>) ; f(*<list>) ; f(**<dict>) ; (lambda a, b=<int>: <int>)(<int>)
        (lambda *r, k=1, **o: len(r) + k + len(o))(<int>, *<list>, k=<int>, z=0)
        reduce(lambda a, b: <int>, <list>, <int>) ; divmod(<int>, <int>)[1] ; pow(<int>, 3, <int>)
        math.floor(<float>) ; math.gcd(<int>, <int>) ; math.prod(<list>) ; math.isqrt(<int>)
        math.comb(<int> % 9, <int> % 5) ; math.factorial(<int> % 9) ; (<int>).bit_length()
        next(iter(<list>), <int>) ; next(a for a in <list> if <bool>)
        operator.sub(<int>, <int>) ; partial(f, y=<int>)(<int>)
        [g() for g in [lambda: a for a in <list>]][0]
    """),
    "float": _split_templates(r"""
        0.5 ; -2.25 ; 1e3 ; math.inf
        (<int> / <int>) ; (<float> + <int>) ; (<float> * <float>) ; (<float> // <int>)
        (<float> % <int>) ; float(<int>) ; float(<str>) ; math.sqrt(<int>) ; round(<float>, 1)
        math.log(<int>, 2) ; (2 ** -(<int> % 4)) ; abs(<float>) ; math.fsum(<list>)
    """),
    "bool": _split_templates(r"""
        True ; False
        (<int> < <int>) ; (<int> <= <int> < <int>) ; (<any> == <any>) ; (<any> != <any>)
        (<str> >= <str>) ; (<list> < <list>) ; (<set> <= <set>) ; (<float> > <int>) ; (not <any>)
        (<bool> and <bool>) ; (<bool> or <bool>) ; (<int> in <list>) ; (<str> not in <str>)
        (<any> in <dict>) ; (<int> in <set>) ; (<any> in range(<int> % 9)) ; bool(<any>)
        (d.get(<str>) is None) ; any(<bool> for a in <list>) ; all(<list>) ; <str>.isdigit()
        <str>.startswith(<str>) ; isinstance(<any>, (int, list)) ; (type(<any>) == str)
        isinstance(<any>, set) ; <set>.issubset(<list>) ; callable(<any>) ; (<int> in iter(<list>))
    """),
    "str": _split_templates(r"""
        s ; 'x' ; 'y' ; '12' ; '' ; 'a b,c'
        (<str> + <str>) ; (<str> * (<int> % 4)) ; <str>[<int>] ; <str>[<int>:<int>] ; <str>[::-1]
        str(<int>) ; str(<list>) ; repr(<str>) ; str(<dict>) ; str(<float>) ; chr(97 + <int> % 26)
        <str>.upper() ; <str>.strip(<str>) ; <str>.replace(<str>, <str>) ; <str>.zfill(<int> % 9)
        <str>.rjust(5, <str>) ; <str>.join(map(str, <list>)) ; <str>.join(sorted(<dict>))
        <str>.join(<str>.split(<str>)) ; <str>.partition(<str>)[2] ; f'{a:03}|{s!r:>6}|{xs}'
        f'{b:{a % 5}d}{a + b=}' ; ('%d-%5s' % (<int>, <str>)) ; ('%(x)s' % <dict>) ; bin(<int>)
        '{1}{0:.1f}{k[0]}'.format(<float>, <str>, k=<list>) ; format(<int>, '+4') ; str.title(<str>)
        ''.join(reversed(<str>)) ; <str>.translate(str.maketrans('xa', '12', 'b')) ; max(<str>)
    """),
    "list": _split_templates(r"""
        xs ; [] ; [3, 1, 2]
        [<int>, <int>] ; [*<list>, <int>] ; (<list> + <list>) ; (<list> * (<int> % 3))
        <list>[<int>:] ; <list>[::<int>] ; list(range(<int> % 6)) ; list(range(<int> % 9, -3, -2))
        sorted(<list>) ; sorted(<set>) ; sorted(<list>, key=lambda a: <int>, reverse=<bool>)
        [<int> for a in <list>] ; [<int> for a in <list> if <bool> for b in <list>]
        [a * b for a, b in zip(<list>, <list>)] ; [a + b for a, b in enumerate(<list>, <int>)]
        list(map(f, <list>)) ; list(map(max, <list>, <list>)) ; list(filter(None, <list>))
        list(filter(lambda b: <bool>, <list>)) ; list(reversed(<list>)) ; list(<dict>.values())
        <list>.copy() ; list(tuple(<list>) + (<int>,)) ; sum([<list>, <list>], [])
    """),
    "dict": _split_templates(r"""
        d ; {} ; {'x': 4}
        {<str>: <int>, <str>: <int>} ; {**<dict>, 'y': <int>} ; (<dict> | <dict>) ; <dict>.copy()
        {s: <int> for s in <str>} ; dict(zip(<str>, <list>)) ; dict(<dict>, y=<int>)
        dict.fromkeys(<str>, <int>) ; {s: a + 1 for s, a in <dict>.items()}
    """),
    "set": _split_templates(r"""
        u ; set() ; {2, 5}
        {int(<int>), 3} ; set(map(int, <list>)) ; {int(<int>) for a in <list>} ; (<set> | <set>)
        (<set> & <set>) ; (<set> - <set>) ; (<set> ^ <set>) ; <set>.union(<set>, range(2))
        <set>.intersection(<set>) ; <set>.copy()
    """),
    "any": _split_templates(r"""
        None ; a ; s
        <int> ; <float> ; <bool> ; <str> ; <list> ; <dict> ; <set> ; (<int>, <str>) ; [<list>]
    """),
    "statement": _split_templates(r"""
        pass ; a += 1 ; log.append(b)
        a = <int> ; b = <int> ; s = <str> ; xs = <list> ; d = <dict> ; u = <set> ; a = b = <int>
        a, b = b, <int> ; a, *xs = <list> ; [a, (b, s)] = <int>, (<int>, <str>) ; b: int = <int>
        a -= <int> ; s += <str> ; xs += <list> ; xs *= 2 ; u |= <set> ; u -= <set> ; d |= <dict>
        xs[<int>] = <int> ; xs[<int>] += <int> ; xs[1:<int>] = <list> ; d[<str>] = <int>
        a = xs.pop() ; a = d.pop(<str>, 0) ; b = d.setdefault(<str>, <int>)
        del xs[<int>] ; del d[<str>] ; xs.append(<int>) ; xs.extend(<list>) ; xs.reverse()
        xs.insert(<int>, <int>) ; xs.remove(<int>) ; xs.sort(key=abs) ; d.update(<dict>, k=1)
        u.add(int(<int>)) ; u.discard(<int>) ; u.update(<set>) ; log.append(<any>)
        log.append([(b := a + 1), b]) ; log.append([(b := v) for v in xs]) ; assert <bool>, <str>
        raise KeyError(<str>) ; if <bool>:<block> ; if <any>:<block>\nelif <bool>:<block>\nelse:<block>
        for a in list(<list>):<block> ; for b in range(3):<block>\n    if <bool>: break\nelse:<block>
        for s, a in list(<dict>.items()):\n    if <bool>: continue<block>
        for _ in [0]:\n    n = iter(range(3))\n    while next(n, None) is not None:\n        a += 2
        try:<block>\nexcept (LookupError, ZeroDivisionError):<block>\nelse:<block>
        try:<block>\nfinally:<block> ; try:<block>\nexcept Exception:\n    log.append(0)\n    raise
        try:\n    raise ValueError(<str>)\nexcept ValueError as error:\n    s = str(error)
        def g(a, /, b=<int>, *, s=<str>):<block>\n    return <any>\nlog.append(g(<int>))
        def g():\n    global a<block>\n    a = <int>\ng()
        def g():\n    b = 1\n    def h():\n        nonlocal b\n        b += <int>\n    h()\n    return b\na = g()
        def g(n):\n    return <int> if n < 1 else n + g(n - 1)\nb = g(<int> % 7)
        def g():\n    try:\n        return <int>\n    finally:\n        log.append(<int>)\na = g()
        @(lambda h: lambda v: h(v) + <int>)\ndef g(v):\n    return v * 2\nb = g(<int>)
        match <any>:\n    case 0 | 'x' | None:\n        a = 5\n    case (v, w) if <bool>:\n        log.append(w)\n    case _:\n        b = 6
    """),
}  # fmt: skip
LEAVES = {
    "int": 8, "float": 4, "bool": 2, "str": 6, "list": 3, "dict": 3, "set": 3, "any": 3,
    "statement": 3,
}  # fmt: skip

PREAMBLE = """\
import math, operator
from functools import partial, reduce
a, b, s, xs, d, u, log = 3, -2, "ab1", [4, 0, -1], {"x": 1, "y": 2}, {1, 2}, []
def f(x, y=1):
    return x * 2 + y
"""
_ERRORS = "ZeroDivisionError OverflowError IndexError KeyError TypeError NameError ValueError"
_RECORD = "".join(f"except {symbol}:\n    log.append({symbol!r})\n" for symbol in _ERRORS.split())
_SLOT = re.compile(r"<([a-z]+)>")


def expand_template(symbol, choose_index, depth, templates=TEMPLATES):
    if symbol == "block":
        body = [
            expand_template("statement", choose_index, depth, templates)
            for _ in range(1 + choose_index(2))
        ]
        return "\n" + textwrap.indent("\n".join(body), "    ")
    choices = templates[symbol]
    template = choices[choose_index(len(choices) if depth > 0 else LEAVES.get(symbol, 1))]
    return _SLOT.sub(
        lambda slot: expand_template(slot[1], choose_index, depth - 1, templates), template
    )


def generate_program(choose_index, statement_count=6, depth=4, templates=TEMPLATES):
    """Return a random program that records each statement's error in `log` and continues."""
    blocks = [
        expand_template("block", choose_index, depth, templates) for _ in range(statement_count)
    ]
    other = "except Exception:\n    log.append('other')\n"
    return PREAMBLE + "".join(f"try:{block}\n{_RECORD}{other}" for block in blocks)
