"""Alternative correct implementations of each step. `$name` is a parameter's placeholder."""

# ruff: noqa: E501

# Correct programs that are no larger than the reference.
TIGHT = {
    "hops, from the low bit, in strings": """
def hops(n, x):
    jump, at = (x + $shift) % n, indices
    for place in range(($hops).bit_length()):
        text = SOp.zip(lambda a, b: f"{a},{b}", jump, at)
        got = aggregate(select(indices, jump, lambda k, q: k == q), text)
        if $hops >> place & 1:
            at = got.map(lambda t: int(t.split(",")[1]))
        jump = got.map(lambda t: int(t.split(",")[0]))
    return at""",
    "walk, from the low bit, in shifted fields": """
def walk(n, x):
    jump = gain = (x + $shift) % n
    at, s, done = indices, 0, 0
    for place in range(($hops).bit_length()):
        high = (key(indices) == query(jump)).value((jump << 9 | gain) + (at << 9 | s) / 2**20)
        first, second = high.map(int), high.map(lambda v: round(v % 1 * 2**20))
        if $hops >> place & 1:
            at, s = second >> 9, (gain * pow($factor, done, n) + (second & 511)) % n
            done += 1 << place
        jump, gain = first >> 9, (gain * pow($factor, 1 << place, n) + (first & 511)) % n
    return s""",
    "automaton, in octal digits by a loop": """
def automaton(n, x):
    T = $table
    def compose(f, g):
        out = 0
        for s in range(8):
            out |= ((g >> (3 * ((f >> (3 * s)) & 7))) & 7) << (3 * s)
        return out
    def encode(row):
        return sum(v << (3 * s) for s, v in enumerate(row))
    f, d = x.map(lambda v: compose(encode(T[v // 16]), encode(T[v % 16]))), 1
    while d < n:
        f = SOp.zip(compose, (key(indices + d) == query(indices)).value(f, encode(range(8))), f)
        d *= 2
    return f // 8**$start % 8""",
    "automaton, on whole sequences": """
def automaton(n, x):
    T = $table
    f = x.map(lambda v: sum(T[v % 16][t] * 8**s for s, t in enumerate(T[v // 16])))
    for k in range(8):
        p = (key(indices) == query(indices - 2**k)).value(f, 0o76543210)
        f = sum(((f >> 3 * ((p >> 3 * s) & 7)) & 7) << 3 * s for s in range(8))
    return (f >> 3 * $start) & 7""",
    "shuffles, decoded to lists": """
def shuffles(n, x):
    T = $table
    def decode(code):
        return [(code // 8**k) % 8 for k in range(8)]
    def encode(row):
        return sum(v * 8**k for k, v in enumerate(row))
    def compose(a, b):
        a, b = decode(a), decode(b)
        return encode([a[j] for j in b])
    p, d = x.map(lambda v: encode([T[v // 16][j] for j in T[v % 16]])), 1
    while d < n:
        p = SOp.zip(compose, (key(indices) == query(indices - d)).value(p, encode(range(8))), p)
        d *= 2
    return SOp.zip(lambda code, i: decode(code)[i % 8], p, indices)""",
    "shuffles, by a scan in base 3": """
def shuffles(n, x):
    def compose(a, b):
        return int("".join(f"{a:08o}"[int(j)] for j in f"{b:08o}"), 8) if a else b
    rows = [int("".join(map(str, row)), 8) for row in $table]
    p, d = x.map(lambda v: compose(rows[v // 16], rows[v % 16])), 1
    while d < n:
        block = indices // d
        ends = key(indices % d) == query(d - 1)
        window = (key(block // 3) == query(block // 3)) & (key(block) < query(block))
        two = (ends & window).value(where(block % 3 == 0, p, p / 2**24))
        p = SOp.zip(lambda t, own: compose(int(t), compose(int(t % 1 * 2**24), own)), two, p)
        d *= 3
    return SOp.zip(lambda code, i: int(f"{code:08o}"[i % 8]), p, indices)""",
    "continuant, in strings": """
def continuant(n, x):
    def text(*entries):
        return "".join(f"{e % n:03}" for e in entries)
    def times(p, q):
        a, b, c, d = int(p[:3]), int(p[3:6]), int(p[6:9]), int(p[9:])
        e, f, g, h = int(q[:3]), int(q[3:6]), int(q[6:9]), int(q[9:])
        return text(a*e + b*g, a*f + b*h, c*e + d*g, c*f + d*h)
    m = x.map(lambda v: text(v + $shift, $factor, 1, 0))
    for k in range((n - 1).bit_length()):
        m = SOp.zip(times, m, (key(indices) == query(indices - 2**k)).value(m, text(1, 0, 0, 1)))
    return m.map(lambda p: int(p[:3]))""",
    "affine, with predicates": """
def affine(n, x):
    g = next(g for g in range(2, n) if len({pow(g, e, n) for e in range(n)}) == n - 1)
    log = {pow(g, e, n): e for e in range(n - 1)}
    prefix = select(indices, indices, lambda k, q: k <= q)
    both = prefix.value(x.map(lambda v: log.get((v + $shift) % n, 0) * 512 + ((v + $shift) % n == 0)))
    zeros, logs = both % 512, both // 512
    term = SOp.zip(lambda v, i, e: (v * v + i) * pow(g, -e, n) % n, x, indices, logs)
    total = (prefix & select(zeros, zeros, lambda k, q: k == q)).value(term)
    return SOp.zip(lambda t, z, e: (t + (0 if z else $start)) * pow(g, e, n) % n, total, zeros, logs)""",
    "stack, by the span of each push": """
def stack(n, x):
    push = (x + $shift) % n % 2 == 0
    h = (key(indices) <= query(indices)).value(push * 2 - 1)
    edge = key(h + ~push) == query(h + ~push)
    later = (edge & (key(indices) > query(indices))).value(1)
    end = (edge & (key(later) == query(later - 1))).value(indices, n)
    alive = (key(indices) <= query(indices)) & (key(end) > query(indices))
    total = alive.value(SOp.zip(lambda p, v, h: p * v * pow($factor, -h, n) % n, push, x, h))
    return SOp.zip(lambda t, h: t * pow($factor, h, n) % n, total, h)""",
}

# Correct textbook programs that are larger than the reference.
TEXTBOOK = {
    "hops, by squaring and multiplying": """
def hops(n, x):
    jump, at, left = (x + $shift) % n, None, $hops
    while left:
        if left % 2:
            at = jump if at is None else (key(indices) == query(at)).value(jump)
        jump, left = (key(indices) == query(jump)).value(jump), left // 2
    return at""",
    "strides, a bit at a time": """
def strides(n, x):
    jump, count = (x + $shift) % n, (x + indices) % $period
    at = where(count % 2, jump, indices)
    for bit in range(1, 6):
        jump = (key(indices) == query(jump)).value(jump)
        at = where(count // 2**bit % 2, (key(indices) == query(at)).value(jump), at)
    return at""",
    "affine, by a scan": """
def affine(n, x):
    a, b = (x + $shift) % n, (x * x + indices) % n
    for k in range(9):
        got = (key(indices) == query(indices - 2**k)).value(a * n + b, n)
        a, b = a * (got // n) % n, (a * (got % n) + b) % n
    return (a * $start + b) % n""",
    "products, a layer for each size": """
def products(n, x):
    fewer = 1
    for _ in range($count):
        term = fewer * (x + $shift) % n
        total = (key(indices) <= query(indices)).value(term)
        fewer = (total - term) % n
    return total % n""",
    "quantile, by binary search": """
def quantile(n, x):
    value, found = (x + $shift) % n, 0
    for bit in reversed(range(9)):
        below = ((key(indices) <= query(indices)) & (key(value) < query(found + 2**bit))).value(1)
        found = found + 2**bit * (below <= indices * $percent // 100)
    return found""",
}
