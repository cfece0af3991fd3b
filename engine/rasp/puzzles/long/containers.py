"""Queries on a container that the input updates: a stack's checksum and a running quantile."""

from bisect import insort

from engine.rasp.puzzles.long.family import Family, sample_multiplier, sample_shift
from engine.rasp.puzzles.puzzle import Size


def _compute_stack_checksums(n: int, x: list[int], shift: int, factor: int) -> list[int]:
    checksums, results = [0], []  # one checksum per stack height
    for element in x:
        if (element + shift) % n % 2 == 0:
            checksums.append((factor * checksums[-1] + element) % n)
        elif len(checksums) > 1:
            checksums.pop()
        results.append(checksums[-1])
    return results


def _compute_running_quantile(n: int, x: list[int], shift: int, percent: int) -> list[int]:
    sorted_prefix: list[int] = []
    results = []
    for i, element in enumerate(x):
        insort(sorted_prefix, (element + shift) % n)
        results.append(sorted_prefix[i * percent // 100])
    return results


STACK = Family(
    "stack",
    "A stack starts empty. If (x[i] + $shift) % n is even, x[i] is pushed. If it is odd, the top "
    "is popped, unless the stack is empty. r[i] is then the sum, modulo n, of each number in the "
    "stack times $factor ** d, where d is how many numbers lie above it.",
    lambda rng: {"shift": sample_shift(rng), "factor": sample_multiplier(rng)},
    _compute_stack_checksums,
    """
    # Let the height go below zero. A pop of the empty stack then reaches a level that nothing has
    # touched, and the differences of height, which are all that matter, stay right.
    pops = (x + $shift) % n % 2 == 1
    height = so_far.value(where(pops, -1, 1))
    level = where(pops, height + 1, height)
    # On one level pushes and pops alternate, so a pop removes what the turn before it pushed.
    same_level = key(level) == query(level)
    turn = (same_level & so_far).value(1)
    removed = (same_level & (key(turn) == query(turn - 1))).value(x)
    # A number counts factor**(height - level) times. Take the height out, and a prefix sum is left
    # in which each pop cancels its push.
    def power(exponent):
        return exponent.map(lambda e: pow($factor, e, n))
    total = so_far.value(where(pops, -removed, x) * power(-level) % n)
    return total % n * power(height) % n
    """,
    lambda **_: Size(4, 4),
)

QUANTILE = Family(
    "quantile",
    "Sort the numbers (x[j] + $shift) % n, for j from 0 to i, into ascending order, keeping "
    "repeats. r[i] is the one at index i * $percent // 100, counting from 0.",
    lambda rng: {"shift": sample_shift(rng), "percent": rng.randint(20, 80)},
    _compute_running_quantile,
    """
    # Every prefix has its own order, so search for the answer, a digit at a time. Binary search
    # takes nine heads. A float holds five counts under 512, so base 5 takes four.
    value, rank, found = (x + $shift) % n, indices * $percent // 100, 0
    for place in (125, 25, 5, 1):
        # Among the numbers that start with the digits found, count each next digit in its field.
        alike = so_far & (key(value // (5 * place)) == query(found))
        fields = alike.value((value // place % 5).map(lambda digit: 512.0**-digit))
        # Pass over each digit whose numbers all come before the rank, and take them off it.
        found, passing = found * 5, True
        for _ in range(4):
            count = fields.map(int)
            fields = (fields - count) * 512
            passing = passing & (count <= rank)
            found, rank = found + passing, rank - count * passing
    return found
    """,
    lambda **_: Size(4, 4),
)
