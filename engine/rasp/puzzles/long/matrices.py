"""Products of dense matrices that are simultaneously triangular in a hidden basis."""

from random import Random

import numpy as np

from engine.rasp.language.columns import Array
from engine.rasp.puzzles.long.family import Family, Parameters
from engine.rasp.puzzles.puzzle import Size

_DIMENSION = 4
_MATRICES = 5
_SHEARS = 9
_MAX_ENTRY = 99


def _compute_first_entries(
    n: int, x: list[int], start: list[int], table: list[list[list[int]]]
) -> list[int]:
    vector, results = start, []
    for element in x:
        a, b, c, d = vector  # unrolled for `_DIMENSION`, which is faster than numpy at this size
        vector = [(p * a + q * b + r * c + s * d) % n for p, q, r, s in table[element % len(table)]]
        results.append(vector[0])
    return results


def _sample_unitriangular(rng: Random) -> Array:
    """Sample a unitriangular matrix whose subdiagonal, of 1 and -1, is nonzero modulo any n."""
    matrix = np.eye(_DIMENSION, dtype=np.int64)
    for row in range(1, _DIMENSION):
        matrix[row, :row] = [*rng.choices(range(-3, 4), k=row - 1), rng.choice([-1, 1])]
    return matrix


def _sample_parameters(rng: Random) -> Parameters:
    while True:
        basis, inverse = np.eye(_DIMENSION, dtype=np.int64), np.eye(_DIMENSION, dtype=np.int64)
        for _ in range(_SHEARS):
            (changed, added), sign = rng.sample(range(_DIMENSION), 2), rng.choice([-1, 1])
            basis[changed] += sign * basis[added]
            inverse[:, added] -= sign * inverse[:, changed]
        # The output must depend on the last coordinate, and no zero pattern may reveal the basis.
        if not (basis[:, -1].all() and inverse[0].all()):
            continue
        table = np.array([basis @ _sample_unitriangular(rng) @ inverse for _ in range(_MATRICES)])
        if np.abs(table).max() <= _MAX_ENTRY:
            start = basis @ [1, *rng.choices(range(-2, 3), k=_DIMENSION - 1)]
            return {"start": start.tolist(), "table": table.tolist()}


MATRICES = Family(
    "matrices",
    "A column vector v starts as $start. Reading x[i] replaces it with the matrix "
    "table[x[i] % len(table)] times v, modulo n, and r[i] is v[0] after reading x[0] to x[i]. Each "
    "matrix is a list of rows, and table = $table, which is not random: it has a hidden structure.",
    _sample_parameters,
    _compute_first_entries,
    """
    table = $table
    # A scan would take nine heads, so look for structure. Every trace is 4, as the identity's is.
    # So look at the change that a matrix makes, Mv - v. Any four changes in a row give zero.
    def change(matrix, v):
        return [(sum([m * e for m, e in zip(row, v)]) - own) % n for row, own in zip(matrix, v)]
    # So the start and its first three changes are a basis in which each coordinate changes only
    # the later ones. Changing a vector until only the last is left shows its first coordinate.
    basis = [$start]
    for _ in range(3):
        basis.append(change(table[0], basis[-1]))
    pivot = basis[3].index(max(basis[3]))
    def coordinates(v):
        found = []
        for t in range(4):
            last = v
            for _ in range(3 - t):
                last = change(table[0], last)
            found.append(last[pivot] * pow(basis[3][pivot], -1, n) % n)
            v = [(e - found[t] * b) % n for e, b in zip(v, basis[t])]
        return found
    feeds = [[coordinates(change(matrix, b)) for b in basis[:3]] for matrix in table]
    def feed(source, target):
        return (x % len(table)).map(lambda k: feeds[k][source][target])
    # The first coordinate stays 1. Each other is a prefix sum of what the earlier ones feed it.
    before, result = [1], basis[0][0]
    for t in (1, 2, 3):
        fed = sum(feed(s, t) * before[s] for s in range(t)) % n
        after = so_far.value(fed)
        before.append((after - fed) % n)
        result = result + after * basis[t][0]
    return result % n
    """,
    lambda **_: Size(_DIMENSION - 1, _DIMENSION - 1),
)
