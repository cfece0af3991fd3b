"""The difficulty levels. A task's depth is the number of heads in its reference program."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ChainLevel:
    """A chain of stages on short inputs, with no budget."""

    depth: float
    attempts: int
    stages: int
    heads: range


@dataclass(frozen=True)
class BudgetLevel:
    """Steps on long inputs, within a budget of layers and heads."""

    depth: float
    attempts: int
    steps: tuple[tuple[str, ...], ...]
    """The candidate families of each step. The sampled steps are shuffled."""
    slack: int = 0
    """The number of layers, and of heads, by which the budget exceeds the reference program."""


_SCANS = ("automaton", "shuffles", "continuant")
_POINTERS = ("hops", "walk", "strides")
_ALGEBRA = ("affine", "echo", "products")
_CONTAINERS = ("stack", "quantile")
_HIDDEN = ("cascade", "matrices")

# No scan appears above level 4. A scan in a higher base needs fewer heads than its reference,
# and the saved heads would allow naive programs in the other steps.
LEVELS = (
    ChainLevel(depth=1.5, attempts=8, stages=1, heads=range(1, 3)),
    ChainLevel(depth=3.5, attempts=6, stages=2, heads=range(3, 5)),
    ChainLevel(depth=5.5, attempts=4, stages=3, heads=range(5, 7)),
    BudgetLevel(depth=8, attempts=3, steps=(("hops", "automaton", "shuffles"),), slack=2),
    BudgetLevel(depth=10, attempts=2, steps=(_SCANS, _ALGEBRA), slack=1),
    BudgetLevel(depth=12, attempts=1, steps=(_POINTERS, _CONTAINERS), slack=1),
    BudgetLevel(depth=14, attempts=1, steps=(_POINTERS, _CONTAINERS, _ALGEBRA), slack=1),
    BudgetLevel(depth=15, attempts=1, steps=(_POINTERS, _CONTAINERS, _HIDDEN), slack=1),
    BudgetLevel(depth=17, attempts=1, steps=(_POINTERS, _CONTAINERS, _HIDDEN, _ALGEBRA)),
    BudgetLevel(depth=19, attempts=1, steps=(("route",), _CONTAINERS, ("cascade",), ("matrices",))),
    BudgetLevel(
        depth=23,
        attempts=1,
        steps=(
            ("route",),
            _CONTAINERS,
            ("cascade",),
            ("matrices",),
            ("affine",),
            ("echo", "products"),
        ),
    ),
)
