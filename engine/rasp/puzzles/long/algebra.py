"""Recurrences modulo n. `continuant` requires a scan, and the others reduce to prefix sums."""

from random import Random

from engine.rasp.puzzles.long.family import (
    MAX_SCAN_LENGTH,
    MIN_INPUT_LENGTH,
    Family,
    Parameters,
    get_scan_size,
    sample_multiplier,
    sample_shift,
)
from engine.rasp.puzzles.puzzle import Size


def _compute_continuant(n: int, x: list[int], shift: int, factor: int) -> list[int]:
    results = [0, 1]
    for element in x:
        results.append(((element + shift) * results[-1] + factor * results[-2]) % n)
    return results[2:]


def _compute_affine(n: int, x: list[int], shift: int, start: int) -> list[int]:
    results = [start]
    for i, element in enumerate(x):
        results.append(((element + shift) * results[-1] + element * element + i) % n)
    return results[1:]


def _compute_echo(n: int, x: list[int], weights: list[int]) -> list[int]:
    results = [0] * len(weights)
    for element in x:
        results.append((element + sum(w * results[-k] for k, w in enumerate(weights, 1))) % n)
    return results[len(weights) :]


def _compute_products(n: int, x: list[int], shift: int, count: int) -> list[int]:
    by_count, results = [1] + [0] * count, []
    for element in x:
        for k in range(count, 0, -1):
            by_count[k] = (by_count[k] + (element + shift) * by_count[k - 1]) % n
        results.append(by_count[count])
    return results


def _sample_echo_parameters(rng: Random) -> Parameters:
    weights = [rng.randint(1, 20) for _ in range(rng.randint(2, 3))]
    return {"weights": [*weights, rng.randrange(1, MIN_INPUT_LENGTH)]}


def _measure_paired_sums(count: int) -> Size:
    return Size(layers=1, heads=(count + 1) // 2)


CONTINUANT = Family(
    "continuant",
    "r[i] = ((x[i] + $shift) * r[i - 1] + $factor * r[i - 2]) % n, where the value just before "
    "r[0] counts as 1, and the one before that as 0.",
    lambda rng: {"shift": sample_shift(rng), "factor": sample_multiplier(rng)},
    _compute_continuant,
    """
    # Each element multiplies (r[i - 1], r[i - 2]) by a matrix [[a, b], [c, d]], and a stretch of
    # them by the product. From the start (1, 0), r[i] is the a of the whole prefix.
    a, b, c, d = (x + $shift) % n, $factor, 1, 0
    for doubling in range((n - 1).bit_length()):
        # Join each stretch to the one before it. Four entries are too many for an integer, so they
        # travel as a pair of two. Before the start lies the identity.
        earlier = fetch(indices - 2**doubling, pair(a * n + b, c * n + d), pair(n, 1))
        top, bottom = unpair(earlier)
        e, f, g, h = top // n, top % n, bottom // n, bottom % n
        a, b, c, d = (a*e + b*g) % n, (a*f + b*h) % n, (c*e + d*g) % n, (c*f + d*h) % n
    return a
    """,
    get_scan_size,
    max_length=MAX_SCAN_LENGTH,
)

AFFINE = Family(
    "affine",
    "r[i] = ((x[i] + $shift) * r[i - 1] + x[i] * x[i] + i) % n, where the value just before r[0] "
    "counts as $start.",
    lambda rng: {"shift": sample_shift(rng), "start": rng.randint(1, 99)},
    _compute_affine,
    """
    # This is r[i] = a[i] * r[i - 1] + b[i]. With P the running product of a, it unrolls to P[i]
    # times the sum of b[j] / P[j]. A product is a sum of logarithms, and since n is prime, some
    # root has every residue but 0 among its powers.
    a, b = (x + $shift) % n, (x * x + indices) % n
    for root in range(2, n):
        powers = [pow(root, exponent, n) for exponent in range(n - 1)]
        if powers.count(1) == 1:
            break
    log = {power: exponent for exponent, power in enumerate(powers)}
    # A zero has no logarithm, but it forgets all before it: it starts a new run. The logarithms
    # sum to under n * n, so the same head counts the zeros above that.
    sums = so_far.value(a.map(lambda factor: log[factor] if factor else n * n))
    run, exponent = sums // (n * n), sums % (n * n) % (n - 1)
    product, inverse = exponent.map(lambda e: powers[e]), exponent.map(lambda e: powers[-e])
    # Sum within the run. Only the first run still feels the starting value.
    total = (so_far & (key(run) == query(run))).value(b * inverse % n)
    return (total + where(run == 0, $start, 0)) % n * product % n
    """,
    lambda **_: Size(2, 2),
)

ECHO = Family(
    "echo",
    "r[i] = (x[i] + w[0] * r[i - 1] + w[1] * r[i - 2] + ...) % n, with one term for each weight "
    "in w = $weights. Values before r[0] count as 0.",
    _sample_echo_parameters,
    _compute_echo,
    """
    # The last few results are a vector v, and v[i] = M v[i - 1] + x[i] e for a fixed matrix M and
    # e = (1, 0, ...). So v[i] is M**i times the sum of x[j] M**-j e: a prefix sum for each entry.
    w = $weights
    order, undo = len(w), pow(w[-1], -1, n)
    # Both powers depend only on the index, so tabulate them: M**-j e by running the recurrence
    # backwards, and the top row of M**i by multiplying on the right.
    back, top = [[1] + [0] * (order - 1)], [[1] + [0] * (order - 1)]
    for _ in range(n - 1):
        v, row = back[-1], top[-1] + [0]
        oldest = (v[0] - sum([w[k] * v[k + 1] for k in range(order - 1)])) * undo
        back.append(v[1:] + [oldest % n])
        top.append([(row[0] * w[k] + row[k + 1]) % n for k in range(order)])
    sums = prefix_sums(n, [x * [v[k] for v in back] for k in range(order)])
    return sum(sums[k] * [row[k] for row in top] for k in range(order)) % n
    """,
    lambda weights: _measure_paired_sums(len(weights)),
)

PRODUCTS = Family(
    "products",
    "For every set of $count different positions from 0 to i, multiply the numbers x[j] + $shift "
    "at its positions j. r[i] is the sum of those products modulo n, or 0 if there is no such set.",
    lambda rng: {"shift": sample_shift(rng), "count": rng.randint(3, 5)},
    _compute_products,
    """
    # Building on the sets of one fewer takes a layer for each size. But these are the elementary
    # symmetric polynomials e, which follow from the sums of powers p, all found in one layer.
    powers = [(x + $shift) % n]
    while len(powers) < $count:
        powers.append(powers[-1] * powers[0] % n)
    p, e = prefix_sums(n, powers), [1]
    # Newton's identity: k e[k] = e[k - 1] p1 - e[k - 2] p2 + ..., and k has an inverse modulo n.
    for k in range(1, $count + 1):
        total = sum((-1) ** t * e[k - 1 - t] * p[t] for t in range(k))
        e.append(total % n * pow(k, -1, n) % n)
    return e[-1]
    """,
    lambda count, **_: _measure_paired_sums(count),
)
