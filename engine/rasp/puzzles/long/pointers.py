"""Pointer chasing. One head per hop, and even naive pointer doubling, exceed the budget."""

from random import Random

import numpy as np

from engine.rasp.puzzles.long.family import Family, sample_multiplier, sample_shift
from engine.rasp.puzzles.puzzle import Size

_POINTERS = "Position i points to position (x[i] + $shift) % n."
# With three or four bits set, square-and-multiply needs one or two heads more than the reference.
_HOPS = [hops for hops in range(33, 256) if hops.bit_count() in (3, 4)]


def _measure_doubling(hops: int, **_: int) -> Size:
    return Size(hops.bit_length(), hops.bit_length())


def _compute_hops(n: int, x: list[int], shift: int, hops: int) -> list[int]:
    pointers, positions = (np.array(x) + shift) % n, np.arange(n)
    for _ in range(hops):
        positions = pointers[positions]
    return list(positions.tolist())


def _compute_walk_checksums(n: int, x: list[int], shift: int, hops: int, factor: int) -> list[int]:
    pointers, positions, total = (np.array(x) + shift) % n, np.arange(n), np.zeros(n, int)
    for _ in range(hops):
        positions = pointers[positions]
        total = (factor * total + positions) % n
    return list(total.tolist())


def _compute_strides(n: int, x: list[int], shift: int, period: int) -> list[int]:
    pointers, positions = (np.array(x) + shift) % n, np.arange(n)
    counts = (np.array(x) + positions) % period
    for hop_count in range(period):
        positions = np.where(hop_count < counts, pointers[positions], positions)
    return list(positions.tolist())


def _sample_hop_parameters(rng: Random) -> dict[str, int]:
    return {"shift": sample_shift(rng), "hops": rng.choice(_HOPS)}


HOPS = Family(
    "hops",
    f"{_POINTERS} r[i] is the position reached from i by following the pointers $hops times.",
    _sample_hop_parameters,
    _compute_hops,
    """
    # Reading a table of m hops at the end of m hops gives 2m hops, so double, one bit of $hops at
    # a time. To spend no head on the odd bits, keep m hops (near) and m + 1 hops (far) together.
    near, far = indices, (x + $shift) % n
    for bit in bin($hops)[2:]:
        # Both fit in one number. Read at near, they give 2m and 2m + 1; at far, one hop more.
        both = fetch(far if bit == "1" else near, near * n + far)
        near, far = both // n, both % n
    return near
    """,
    _measure_doubling,
)

WALK = Family(
    "walk",
    f"{_POINTERS} Start at position i with s = 0. Then, $hops times, follow the pointer to a "
    "position p and set s = ($factor * s + p) % n. r[i] is the final s.",
    lambda rng: _sample_hop_parameters(rng) | {"factor": sample_multiplier(rng)},
    _compute_walk_checksums,
    """
    # Double the walk, one bit of $hops at a time. A walk of m hops that follows another multiplies
    # the s so far by $factor**m and adds its own. To spend no head on the odd bits, keep the ends
    # of m hops (near) and of m + 1 hops (far), with the s of m hops, in one number.
    near, far, s, m = indices, (x + $shift) % n, 0, 0
    for bit in map(int, bin($hops)[2:]):
        # An odd bit first takes the one hop from near to far, which needs no attention.
        rest = fetch(far if bit else near, (s * n + near) * n + far)
        before = $factor * s + far if bit else s
        s = (before * pow($factor, m, n) + rest // (n * n)) % n
        near, far, m = rest // n % n, rest % n, 2 * m + bit
    return s
    """,
    _measure_doubling,
)

STRIDES = Family(
    "strides",
    f"{_POINTERS} r[i] is the position reached from i by following the pointers "
    "(x[i] + i) % $period times, a count that is fixed at the start.",
    lambda rng: {"shift": sample_shift(rng), "period": rng.randint(55, 64)},
    _compute_strides,
    """
    # Each position has its own count, so it picks its jumps from shared tables. Base 2 takes two
    # heads a bit: one to double and one to jump. Three pointers fit in a number, so use base 4,
    # where one head makes the jump for two bits.
    count, at, one = (x + indices) % $period, indices, (x + $shift) % n
    for place in (1, 4, 16):
        # Two heads turn a jump of `place` hops into jumps two, three and four times as long.
        two = fetch(one, one)
        both = fetch(two, one * n + two)
        jumps = (one * n + two) * n + both // n
        # The first jump starts at the position itself, and so needs no head.
        if place > 1:
            jumps = fetch(at, jumps)
        digit = count // place % 4
        at = where(digit == 0, at, jumps // n ** (3 - digit) % n)
        one = both % n
    return at
    """,
    lambda **_: Size(layers=7, heads=8),
)
