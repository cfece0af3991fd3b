"""Finite automata with transition tables. Two require a scan, and one is a cascade of counters."""

from itertools import accumulate, product
from random import Random

from engine.rasp.puzzles.long.family import MAX_SCAN_LENGTH, Family, Parameters, get_scan_size
from engine.rasp.puzzles.puzzle import Size

Table = list[list[int]]

_STATES = 8
_ROWS = 16
_CASCADE_ROWS = 7
_COUNTERS = [(2, 2, 2, 3), (2, 2, 3, 3)]  # prime moduli, so that no counter factors into two


def _run_automaton(n: int, x: list[int], start: int, table: Table) -> list[int]:
    return list(accumulate(x, lambda s, symbol: table[symbol % len(table)][s], initial=start))[1:]


def _split_digits(x: list[int]) -> list[int]:
    """Split each element of `x` into two digits.

    The result depends on all its bits, which limits packing.
    """
    return [digit for element in x for digit in divmod(element, _ROWS)]


def _run_automaton_on_digits(n: int, x: list[int], start: int, table: Table) -> list[int]:
    return _run_automaton(n, _split_digits(x), start, table)[1::2]


def _apply_shuffles(n: int, x: list[int], table: Table) -> list[int]:
    def permute_cards(cards: list[int], digit: int) -> list[int]:
        return [cards[index] for index in table[digit]]

    rows = list(accumulate(_split_digits(x), permute_cards, initial=list(range(_STATES))))[2::2]
    return [cards[i % _STATES] for i, cards in enumerate(rows)]


def _sample_permutations(rng: Random) -> Table:
    return [rng.sample(range(_STATES), _STATES) for _ in range(_ROWS)]


def _sample_automaton(rng: Random) -> Parameters:
    """Sample permutations, with one transition changed so that two states merge.

    With more merges, the last few elements would determine the state.
    """
    table = _sample_permutations(rng)
    row, (one, other) = rng.choice(table), rng.sample(range(_STATES), 2)
    row[one] = row[other]
    return {"start": rng.randrange(_STATES), "table": table}


def _sample_cascade(rng: Random) -> Parameters:
    """Sample a cascade product of counters. Each increment depends on the earlier counters."""
    sizes = rng.sample(counters := rng.choice(_COUNTERS), len(counters))
    states = list(product(*map(range, sizes)))
    rng.shuffle(states)
    state_indices = {state: index for index, state in enumerate(states)}
    contexts = sorted({state[:depth] for state in states for depth in range(len(sizes))})

    def build_row(added: dict[tuple[int, ...], int]) -> list[int]:
        return [
            state_indices[
                tuple((s[k] + added.get(s[:k], 0)) % size for k, size in enumerate(sizes))
            ]
            for s in states
        ]

    # These generate the whole group, so no smaller cascade exists. Composition disguises them.
    generators = [build_row({(0,) * depth: 1}) for depth in range(len(sizes))]
    mixers = [
        build_row({context: rng.randrange(sizes[len(context)]) for context in contexts})
        for _ in range(_CASCADE_ROWS - len(generators))
    ]
    table = list(mixers)
    for generator in generators:
        before, after = rng.sample(mixers, 2)
        table.append([after[generator[state]] for state in before])
    rng.shuffle(table)
    return {"start": rng.randrange(len(states)), "table": table}


AUTOMATON = Family(
    "automaton",
    "A machine starts in state $start. The digit d takes it from state s to state table[d][s]. It "
    "reads x[i] as two digits, x[i] // 16 and then x[i] % 16, and r[i] is its state after reading "
    "x[0] to x[i]. Here table = $table.",
    _sample_automaton,
    _run_automaton_on_digits,
    """
    table = $table
    # A stretch of the input acts as a function from states to states. Write it as 8 digits.
    rows = ["".join(map(str, row)) for row in table]
    def then(first, second):
        return "".join([second[int(state)] for state in first])
    effect = x.map(lambda read: then(rows[read // 16], rows[read % 16]))
    # Each position joins its stretch to the one that ends just before it, which doubles its length.
    for doubling in range((n - 1).bit_length()):
        effect = SOp.zip(then, fetch(indices - 2**doubling, effect, "01234567"), effect)
    return effect.map(lambda whole: int(whole[$start]))
    """,
    get_scan_size,
    max_length=MAX_SCAN_LENGTH,
)

SHUFFLES = Family(
    "shuffles",
    "A row of cards starts as [0, 1, 2, 3, 4, 5, 6, 7]. The digit d shuffles it into "
    "[row[j] for j in table[d]]. Each x[i] is read as two digits, x[i] // 16 and then x[i] % 16, "
    "and r[i] is row[i % 8] after reading x[0] to x[i]. Here table = $table.",
    lambda rng: {"table": _sample_permutations(rng)},
    _apply_shuffles,
    """
    table = $table
    # Any run of shuffles is one shuffle. Write it as 8 digits: the row that it makes of the first.
    rows = ["".join(map(str, row)) for row in table]
    def then(first, second):
        return "".join([first[int(place)] for place in second])
    row = x.map(lambda read: then(rows[read // 16], rows[read % 16]))
    # Each position joins its run to the one that ends just before it, which doubles its length.
    for doubling in range((n - 1).bit_length()):
        row = SOp.zip(then, fetch(indices - 2**doubling, row, "01234567"), row)
    return SOp.zip(lambda cards, place: int(cards[place]), row, indices % 8)
    """,
    get_scan_size,
    max_length=MAX_SCAN_LENGTH,
)

CASCADE = Family(
    "cascade",
    "A machine starts in state $start. Reading x[i] takes it from state s to state "
    "table[x[i] % len(table)][s], and r[i] is its state after reading x[0] to x[i]. Here "
    "table = $table, which is not random: it has a hidden structure.",
    _sample_cascade,
    _run_automaton,
    """
    table = $table
    # A scan would take nine heads, so look for structure: a symmetry, which is a renaming of the
    # states that every row respects. Where it sends state 0 decides all the rest, so try each.
    def symmetry(rows, target):
        image, reached = {0: target}, [0]
        for s in reached:
            for row in rows:
                if row[s] not in image:
                    image[row[s]] = row[image[s]]
                    reached.append(row[s])
                elif image[row[s]] != row[image[s]]:
                    return None
        return image
    # Repeating a symmetry goes round a ring of states, and a row takes each ring to a ring, turned
    # by some places. So the rings are the states of a smaller machine. Given the ring before each
    # position, the place within it is one prefix sum of turns: a head for each level of rings.
    def before_and_after(rows, start):
        states = range(len(rows[0]))
        if len(states) == 1:
            return 0, 0
        turn = next(filter(None, (symmetry(rows, target) for target in states[1:])))
        rings, ring_of, place_of = [], {}, {}
        for s in states:
            ring = []
            while s not in ring_of:
                ring_of[s], place_of[s] = len(rings), len(ring)
                ring.append(s)
                s = turn[s]
            rings += [ring] if ring else []
        smaller = [[ring_of[row[ring[0]]] for ring in rings] for row in rows]
        before, after = before_and_after(smaller, ring_of[start])
        turns = SOp.zip(lambda k, ring: place_of[rows[k][rings[ring][0]]], x % len(rows), before)
        place = so_far.value(turns) + place_of[start]
        def state(ring, place):
            return SOp.zip(lambda r, p: rings[r][p], ring, place % len(rings[0]))
        return state(before, place - turns), state(after, place)
    return before_and_after(table, $start)[1]
    """,
    lambda **_: Size(len(_COUNTERS[0]), len(_COUNTERS[0])),
)
