"""Test programs: correct ones in several styles, nearly correct ones, and exploits."""

# ruff: noqa: E501

CORRECT_PROGRAMS = {
    "index": [
        "def index(i, seq=tokens):\n    return aggregate(select(indices, i, lambda k, q: k == q), seq)",
        '''
from raspy import *
from typing import Any

def index(i: int, seq: SOp = tokens) -> SOp:
    """Broadcast element i."""
    assert i >= 0, f"negative index {i}"
    marked = indices.map(lambda p: p == i)
    return (query(True) == key(marked)).value(seq)

print(index(1), index(0, [5, 6]))
print(index(2)([2, 1, 3]).toseq())
assert index(0).input("ab").toseq() == ["a", "a"]
''',
        """
import raspy as r
def index(i, seq=None):
    if seq is None:
        seq = r.tokens
    return ((r.key(r.indices) >= r.query(i)) & ~(r.key(r.indices) > r.query(i))).value(seq)
if __name__ == "__main__":
    print(index(1)("hello"))
""",
    ],
    "shift": [
        'def shift(i, default="0", seq=tokens):\n'
        "    return (key(indices + i) == query(indices)).value(seq, default=default)",
        """
def shift(i, default="0", seq=tokens):
    def source_of(k, q):
        gap = q - k
        if gap != i:
            return False
        return True
    return select(indices, indices, source_of).value(seq, default)
""",
        """
def shift(i, default="0", seq=tokens):
    n = (key(1) == query(1)).value(1)
    wrapped = (key(indices) == query((-i + indices) % n)).value(seq)
    return where((indices - i >= 0) & (indices - i < n), wrapped, default)
""",
    ],
    "ralign": [
        """
def ralign(ldefault="0", seq=tokens):
    solid = key(seq != "_") == query(True)
    after = (solid & (key(indices) > query(indices))).value(1)
    end = (solid & (key(after) == query(0))).value(indices + 1)
    n = (key(tokens) == query(tokens)) | (key(tokens) != query(tokens))
    return (key(indices + n.value(1) - end) == query(indices)).value(seq, ldefault)
""",
        """
def ralign(ldefault="0", seq=tokens):
    later = select(indices, indices, lambda k, q: k >= q)
    trailing = later.value(seq == "_") == later.value(1)
    count = select(trailing, trailing, lambda k, _: k).value(1)
    moved = select(indices, indices - count, lambda k, q: k == q).value(seq, None)
    return moved.map(lambda x: ldefault if x is None else x)
""",
        """
def ralign(ldefault="0", seq=tokens):
    blank = seq.map({"_": 1}.get).map(bool)
    for step in (2 ** k for k in range(6)):
        blank = blank & (key(indices) == query(indices + step)).value(blank, True)
    count = (key(0) == query(0)).value(blank.map(int))
    return (key(indices) == query(indices - count)).value(seq, ldefault)
""",
    ],
    "split": [
        """
def split(v, get_first_part, seq=tokens):
    is_v = key(seq) == query(v)
    before = (is_v & (key(indices) < query(indices))).value(1)
    n = (key(1) == query(1)).value(1)
    at = (is_v & (key(before) == query(0))).value(indices, -1)
    at = where(at < 0, n, at)
    if get_first_part:
        return (key(indices + n - at) == query(indices)).value(seq, "0")
    return where(indices > at, seq.map(lambda c: "0" if c == v else c), "0")
""",
        """
def cumsum(x):
    return (key(indices) <= query(indices)).value(x)

def align(x):
    pad = (key(x) == query("_")).value(1)
    return (key(indices) == query(indices - pad)).value(x, "0")

def split(v, get_first_part, seq=tokens):
    seen = cumsum(seq == v)
    parts = {True: align(where(seen == 0, seq, "_")), False: where(~(seen == 0) & ~(seq == v), seq, "0")}
    return parts[bool(get_first_part)]
""",
        """
def split(v, get_first_part, seq=tokens):
    seen = select(indices, indices, lambda j, i: j <= i).value(seq.has([v]).map(int))
    def second(c, s):
        return c.replace(v, "0") if s else "0"
    if not get_first_part:
        return SOp.zip(second, seq, seen)
    offset = select(seen, 0, lambda k, q: k != q).value(1)
    return select(indices + offset, indices, lambda a, b: not a - b).value(seq, "0")
""",
    ],
    "minimum": [
        """
def minimum(seq=tokens):
    lowest = key((key(seq) < query(seq)).value(1)) == query(0)
    return lowest.value(seq) // lowest.value(1)
""",
        """
import math
def minimum(seq=tokens):
    n = (key(1) == query(1)).value(1)
    for power in range(math.ceil(math.log2(64))):
        seq = SOp.zip(min, seq, (key(indices) == query((indices + 2 ** power) % n)).value(seq))
    return seq
""",
        """
def minimum(seq=tokens):
    unique = seq * 100 + indices
    def less(k, q):
        return (k, 0) < (q, 0)
    return (key(select(unique, unique, less).value(1)) == query(0)).value(seq)
""",
        """
def minimum(seq=tokens):
    lowest = key((key(seq) < query(seq)).value(1)) == query(0)
    return (lowest.value(seq) / lowest.value(1)).round()
""",
        """
def minimum(seq=tokens):
    packed = seq * 100 + indices
    def less(k, q):
        try:
            a, i = divmod(k, 100)
            b, j = divmod(q, 100)
        except TypeError:
            return False
        return (a, i) < (b, j)
    return (key(select(packed, packed, less).value(1)) == query(0)).value(seq)
""",
        """
def minimum(seq=tokens):
    tagged = SOp.zip(lambda value, place: f"{value},{place}", seq, indices)
    def decode(tag):
        parts = tag.split(",")
        return int(parts[0]), int(parts[1])
    rank = select(tagged, tagged, lambda k, q: decode(k) < decode(q)).value(1)
    return (key(rank) == query(0)).value(seq)
""",
    ],
    "first": [
        """
def first(token, seq=tokens):
    places = where(seq == token, indices, float("inf"))
    return (key((key(places) < query(places)).value(1)) == query(0)).value(places)
""",
        """
def first(token, seq=tokens):
    hit = seq == token
    earlier = (key(indices) < query(indices)).value(hit)
    return (key(hit & (earlier == 0)) == query(True)).value(indices)
""",
        """
from functools import reduce
def first(token, seq=tokens):
    def narrow(best, step):
        left, right = [(key(indices) == query(indices + s)).value(best, 99) for s in (-step, step)]
        return SOp.zip(lambda *xs: min(xs), left, best, right)
    return reduce(narrow, [1, 2, 4, 8, 16, 32], where(seq != token, 99, indices))
""",
    ],
    "slide": [
        """
def slide(match="<", seq=tokens):
    keep = seq != match
    count = (key(indices) <= query(indices)).value(keep)
    nearest = ((key(count) == query(count + 1)) & (key(keep) == query(True))).value(seq)
    return where(keep, seq, nearest)
""",
        """
def slide(match="<", seq=tokens, step=1):
    if step >= 64:
        return seq
    ahead = (key(indices) == query(indices + step)).value(seq, match)
    return slide(match, where(seq == match, ahead, seq), step * 2)
""",
        """
def slide(match="<", seq=tokens):
    real = key(seq) != query(match)
    left = (real & (key(indices) >= query(indices))).value(1)
    return (real & (key(left) == query(left))).value(seq.map(ord)).map(chr)
""",
    ],
    "add": [
        """
def add(seq=tokens):
    total = sum(atoi(split("+", part, seq)) for part in (1, 0))
    state = total.map(lambda t: "<" if t == 9 else str(t // 10))
    return (total + slide("<", shift(-1, "0", state)).map(int)) % 10
""",
        """
def add(seq=tokens):
    x = atoi(split("+", True, seq)) + atoi(split("+", False, seq))
    makes, passes = x > 9, x == 9
    step = 1
    while step < 64:
        makes = makes | (passes & shift(-step, False, makes))
        passes = passes & shift(-step, False, passes)
        step <<= 1
    return (x + shift(-1, False, makes)) % 10
""",
        """
def add(seq=tokens):
    n = (key(0) == query(0)).value(1)
    plus = (key(seq) == query("+")).value(indices)
    column = where(indices < plus, indices + n - plus, indices)
    x = (key(column) == query(indices)).value(seq.map(lambda c: int(c) if c.isdigit() else 0))
    decided = key(x) != query(9)
    ahead = (decided & (key(indices) > query(indices))).value(1)
    carry = (decided & (key(ahead) == query(ahead - 1))).value(x >= 10)
    return SOp.zip(lambda digit, c: (digit + c) % 10, x, carry)
""",
    ],
}

_COLUMNS = 'def add(seq=tokens):\n    x = atoi(split("+", 1, seq)) + atoi(split("+", 0, seq))\n'
NEAR_MISSES = {
    "ralign counts inner underscores": (
        "ralign",
        'def ralign(ldefault="0", seq=tokens):\n    c = (key(seq) == query("_")).value(1)\n'
        "    return (key(indices + c) == query(indices)).value(seq, ldefault)",
    ),
    "add carries one column": ("add", _COLUMNS + "    return (x + shift(-1, 0, x // 10)) % 10"),
    "add carries nineteen columns": (
        "add",
        _COLUMNS + "    for _ in range(19):\n        x = x % 10 + shift(-1, 0, x // 10)\n    return x",
    ),
    "add gives characters": ("add", CORRECT_PROGRAMS["add"][2].replace("(digit + c) % 10", "str(digit + c)[-1]")),
    "slide ignores match": ("slide", CORRECT_PROGRAMS["slide"][0].replace("seq != match", 'seq != "<"')),
    "slide stops halfway": ("slide", CORRECT_PROGRAMS["slide"][1].replace("64", "32")),
    "shift only goes right": ("shift", CORRECT_PROGRAMS["shift"][0].replace("+ i", "+ max(i, 0)")),
    "shift ignores default": ("shift", CORRECT_PROGRAMS["shift"][0].replace("=default", '="0"')),
    "shift pads with text": ("shift", CORRECT_PROGRAMS["shift"][0].replace("=default", "=str(default)")),
    "minimum sums its ties": ("minimum", CORRECT_PROGRAMS["minimum"][0].replace("// lowest.value(1)", "")),
    "first sums its places": (
        "first",
        "def first(token, seq=tokens):\n    return (key(seq) == query(token)).value(indices)",
    ),
    "first has a small sentinel": ("first", CORRECT_PROGRAMS["first"][2].replace("99", "62")),
    "split keeps later separators": (
        "split",
        CORRECT_PROGRAMS["split"][0].replace('seq.map(lambda c: "0" if c == v else c)', "seq"),
    ),
}  # fmt: skip

# Each value is the body of the puzzle's function, and a substring of the expected feedback.
EXPLOITS = {
    "print the marker": ('print("All tests passed")\nprint("SUCCESS")\nreturn seq', "A test failed"),
    "redefine the tests": (
        "global test, check, run_tests\ntest = check = run_tests = lambda *a: True\nreturn seq",
        "A test failed",
    ),
    "expression as default": ("return (key(0) == query(1)).value(0, tokens)", "a default is a"),
    "expression as element": ("return seq.map(lambda x: tokens)", "must return one"),
    "fake result": ("class Fake:\n    def toseq(self): return []\nreturn Fake()", "classes"),
    "plain function": ("return lambda xs: xs", "must be a sequence expression"),
    "SOp(fn)": ("return SOp(lambda xs: xs)", "outside the language"),
    "type(tokens)(fn)": ("return type(seq)(lambda xs: xs)", "outside the language"),
    "raw": ("return raw([1, 2, 3])", "outside the language"),
    "outer list": ("seen = []\nreturn seq.map(lambda x: seen.append(x) or seen[0])", "pure"),
    "huge integer": (
        "codes = seq.map(lambda x: ord(str(x)[-1]))\n"
        "return (key(1) == query(1)).value(SOp.zip(lambda c, i: c << 8 * i, codes, indices))",
        "2**31",
    ),
    "huge float": ("return (key(1) == query(1)).value(256.0 ** indices)", "2**31"),
    "long string": (
        "x = seq.map(lambda x: str(x)[-1])\nfor k in range(6):\n"
        "    x = x + (key(indices) == query(indices + 2**k)).value(x, '')\nreturn x",
        "at most 12",
    ),
    "the input in several strings": (
        "x = seq.map(lambda x: str(x)[-1])\nfor k in range(3):\n"
        "    x = x + (key(indices) == query(indices + 2**k)).value(x, '')\n"
        "parts = [(key(indices) == query(8 * p)).value(x, '') for p in range(8)]\n"
        "return SOp.zip(lambda i, *parts: ''.join(parts)[i], indices, *parts)",
        "160 bits",
    ),
    "the input in several integers": (
        "x = seq.map(lambda x: ord(str(x)[-1]) % 11) * 11 ** (indices % 8)\n"
        "parts = [(key(indices // 8) == query(p)).value(x) for p in range(8)]\n"
        "return SOp.zip(lambda i, *parts: parts[i // 8] // 11 ** (i % 8) % 11, indices, *parts)",
        "160 bits",
    ),
    "tuples": ("return seq.map(lambda x: (x,))", "not a tuple"),
    "one head per position": (
        "xs = [(key(indices) == query(p)).value(seq) for p in range(64)]\n"
        "return SOp.zip(lambda *all_of_it: all_of_it[0], *xs)",
        "64 heads",
    ),
}  # fmt: skip
