"""The reference programs of the default eval puzzles, and the helpers that a prompt provides."""

PROGRAMS = {
    "atoi": """\
def atoi(seq=tokens):
    return seq.map(lambda x: int(x) if str(x).isdecimal() else 0)
""",
    "index": """\
def index(i, seq=tokens):
    # Every position asks for the same source: the one whose index is i.
    return (key(indices) == query(i)).value(seq).name("element i")
""",
    "shift": """\
def shift(i, default="0", seq=tokens):
    # Position p reads position p - i. Past either end nothing matches, which gives the default.
    return (key(indices) == query(indices - i)).value(seq, default).name("shifted")
""",
    "ralign": """\
def ralign(ldefault="0", seq=tokens):
    # Count the other characters from each position on. Only the trailing run sees none.
    from_here = key(indices) >= query(indices)
    remaining = from_here.value(where(seq == "_", 0, 1)).name("remaining")
    # The length of that run is how far everything moves.
    padding = (key(remaining) == query(0)).value(1).name("padding")
    # Read from that far to the left. The first positions find nothing and take ldefault.
    return (key(indices) == query(indices - padding)).value(seq, ldefault).name("aligned")
""",
    "split": """\
def split(v, get_first_part, seq=tokens):
    # Count the separators up to and including each position. The first part has seen none.
    so_far = key(indices) <= query(indices)
    seen = so_far.value(where(seq == v, 1, 0)).name("separators")
    if not get_first_part:
        # The second part stays where it is, without its separators.
        return where((seen > 0) & (seq != v), seq, "0")
    # Move right by the number of positions outside the first part, which pushes them off the end.
    rest = (key(seen) > query(0)).value(1).name("rest")
    return (key(indices) == query(indices - rest)).value(seq, "0").name("first part")
""",
    "minimum": """\
def minimum(seq=tokens):
    # Rank the elements, breaking ties by position, so that exactly one has rank 0.
    smaller = key(seq) < query(seq)
    equal_and_earlier = (key(seq) == query(seq)) & (key(indices) < query(indices))
    rank = (smaller | equal_and_earlier).value(1).name("rank")
    # Every position reads that one.
    return (key(rank) == query(0)).value(seq).name("minimum")
""",
    "first": """\
def first(token, seq=tokens):
    # Count the occurrences up to and including each position.
    so_far = key(indices) <= query(indices)
    seen = so_far.value(where(seq == token, 1, 0)).name("occurrences")
    # The positions that have seen none are those before the first, so their number is its index.
    return (key(seen) == query(0)).value(1).name("first")
""",
    "slide": """\
def slide(match="<", seq=tokens):
    # Count the kept elements before each position. A run of matches shares its count with the
    # kept element that ends it, and with no other.
    kept = seq != match
    run = (key(indices) < query(indices)).value(where(kept, 1, 0)).name("run")
    # Every position reads the kept element of its own run.
    end_of_run = (key(run) == query(run)) & (key(kept) == query(True))
    return end_of_run.value(seq).name("slid")
""",
    "add": """\
def add(seq=tokens):
    # Line both numbers up at the right end and add them column by column.
    columns = atoi(split("+", True, seq)) + atoi(split("+", False, seq))
    # A column over 9 sends a carry and one under 9 does not. A 9 sends whatever it receives.
    sends = where(columns > 9, "1", where(columns == 9, "<", "0"))
    # Each column receives from its right, and a run of nines takes the verdict at its end.
    carry = atoi(slide("<", shift(-1, "0", sends)))
    return (columns + carry) % 10
""",
}

HELPERS = {
    "atoi": "atoi(seq=tokens): each digit as an integer, and any other character as 0.",
    "split": (
        "split(v, get_first_part, seq=tokens): cuts at the first v. With True, what precedes it, "
        'moved to the right end; with False, what follows it, in place. The rest is "0".'
    ),
    "shift": (
        'shift(i, default="0", seq=tokens): moves everything i places right (left if i is '
        "negative), and fills the empty places with default."
    ),
    "slide": (
        'slide(match="<", seq=tokens): replaces each element equal to the character match with '
        "the nearest other element to its right, or with 0 if there is none."
    ),
}
"""The prompt's description of each helper."""
