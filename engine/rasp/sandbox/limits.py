"""The sandbox's resource limits, and the work budget that enforces them.

Work is counted rather than timed, so a result does not depend on machine load. A step is about 50
nanoseconds of work in the interpreter, a builtin or numpy.

The prompts state the step limit, so step counts decide scores: a fast path must charge exactly what
the general path does. The most frequent operations inline `charge_steps` and `enter_call`.
"""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from engine.rasp.language.errors import LimitError

MAX_SOURCE = 50_000  # characters
MAX_NESTING = 130  # syntactic depth, measured in the host frames that execution uses
MAX_STEPS = 8_000_000  # for one submission, over all of its tests
MAX_DEPTH = 750  # host frames used by calls; a simple recursion uses about eight per call
MAX_ITEMS = 10_000  # in one string or container, or one input
MAX_WEIGHT = 200_000  # approximate characters in a value that is compared, hashed or printed
MAX_VALUE_NESTING = 20
MAX_BITS = 1024  # in an integer that is not an element
MAX_NODES = 2_000
MAX_HEADS = 24
MAX_ZIP_BITS = 160  # in the elements of one call; 64 digits take 213
MAX_ELEMENT_CHARS = 12

RECURSION_MESSAGE = (
    "calls are nested too deeply (the limit is 50 to 100, by the shape of the code); use a loop"
)
_STEPS_BETWEEN_CLOCK_READINGS = 50_000


class WorkBudget:
    __slots__ = (
        "checkpoint",
        "deadline",
        "depth",
        "frozen",
        "limit",
        "steps",
        "unvectorizable_code",
    )

    def __init__(self, timeout_seconds: float) -> None:
        self.steps = self.checkpoint = self.depth = 0
        self.limit = MAX_STEPS
        self.deadline = time.monotonic() + timeout_seconds
        self.frozen: dict[int, object] = {}
        """The objects that running mapped functions must not mutate, by id."""
        self.unvectorizable_code: set[object] = set()
        """The code of functions that exceeded a limit during vectorized evaluation."""

    def check_limits(self) -> None:
        if time.monotonic() >= self.deadline:
            raise TimeoutError("grading one program exceeded the wall-clock limit timeout_minutes")
        if self.steps > self.limit:
            raise LimitError(
                f"the program takes more than {MAX_STEPS:,} steps; "
                "look for an endless loop, or do less work in mapped functions"
            )
        self.checkpoint = min(self.steps + _STEPS_BETWEEN_CLOCK_READINGS, self.limit)


_WORK_BUDGET: ContextVar[WorkBudget] = ContextVar("work_budget")
get_work_budget = _WORK_BUDGET.get


@contextmanager
def limit_work(timeout_seconds: float = math.inf) -> Iterator[WorkBudget]:
    """Create a work budget for the sandboxed code that this thread runs inside the block."""
    token = _WORK_BUDGET.set(WorkBudget(timeout_seconds))
    try:
        yield get_work_budget()
    finally:
        _WORK_BUDGET.reset(token)


@contextmanager
def limit_speculative_work() -> Iterator[None]:
    """Limit the block, whose result may be discarded, to half of the remaining steps."""
    budget = get_work_budget()
    budget.check_limits()
    limit, budget.limit = budget.limit, (budget.steps + budget.limit) // 2
    budget.checkpoint = min(budget.checkpoint, budget.limit)
    try:
        yield
    finally:
        budget.steps, budget.limit = min(budget.steps, budget.limit), limit


def charge_steps(steps: int) -> None:
    budget = get_work_budget()
    budget.steps += steps
    if budget.steps > budget.checkpoint:
        budget.check_limits()


def enter_call(frame_count: int, steps: int) -> WorkBudget:
    """Charge `steps` and add `frame_count` to the depth. The caller subtracts it on return."""
    budget = get_work_budget()
    budget.steps += steps
    if budget.steps > budget.checkpoint:
        budget.check_limits()
    if budget.depth + frame_count > MAX_DEPTH:
        raise LimitError(RECURSION_MESSAGE)
    budget.depth += frame_count
    return budget


@contextmanager
def count_frames(frame_count: int) -> Iterator[None]:
    """Add `frame_count` to the call depth inside the block. This is slower than `enter_call`."""
    budget = enter_call(frame_count, 20)
    try:
        yield
    finally:
        budget.depth -= frame_count


def check_size(item_count: int) -> None:
    if item_count > MAX_ITEMS:
        raise LimitError(f"a string or container may hold at most {MAX_ITEMS:,} items")


def charge_allocation(item_count: int) -> None:
    """Charge for a string or container of `item_count` items before it is allocated."""
    check_size(item_count)
    charge_steps(2 + item_count // 2 if item_count > 0 else 2)


def check_bits(bits: float) -> None:
    if bits > MAX_BITS:
        raise LimitError(f"an integer may have at most {MAX_BITS:,} bits")
