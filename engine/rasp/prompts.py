"""The text that the model reads: the language reference, the puzzle and the feedback."""

from operator import ne

from engine.messages import Message, system, user
from engine.rasp.puzzles.grading import NO_ANSWER, GradingResult
from engine.rasp.puzzles.puzzle import MAX_LENGTH, Case, Puzzle
from engine.rasp.puzzles.reference_programs import HELPERS
from engine.rasp.puzzles.registry import get_puzzle
from engine.rasp.sandbox.limits import MAX_ELEMENT_CHARS, MAX_HEADS, MAX_ZIP_BITS
from engine.rasp.task import Budget, RaspTask

_MAX_SHORT_OUTPUT_LENGTH = 10  # feedback on a longer output names the first mismatch

LANGUAGE = f"""\
You write programs in RASPy, a small Python library that computes the way a transformer does. \
A program is an expression that turns an input sequence into an output of the same length. It is \
built before the input is known.

Sequences (the type `SOp`) hold one element per position:
- `tokens` is the input, and `indices` is 0, 1, 2, ...
- Arithmetic, comparisons and `&`, `|`, `~` work on each position. A number, a bool or a single \
character stands for itself at every position. The character "1" is not the number 1.
- `where(test, a, b)` chooses at each position, and computes both sides everywhere.
- `x.map(f)` applies a function to each element, `SOp.zip(f, a, b, ...)` to the elements of \
several sequences, and `x.has(values)` tests membership in a string or list. These functions \
must be pure.
- `and`, `or`, `not`, `if`, `len`, loops and subscripts do not work on a whole sequence.

Only attention moves elements between positions:
- `key(a) == query(b)` is a selector: position i picks each position j where a[j] == b[i]. Any \
comparison works, and selectors combine with `&`, `|` and `~`. Put parentheses around \
each comparison.
- `selector.value(v, default=0)` is one head. At each position it gives `default` (a constant) \
if nothing is picked, the element of `v` if one position is picked, and their sum if several are. \
So `.value(1)` counts. Bools sum as 0 and 1, and strings cannot be summed.

Limits: at most {MAX_HEADS} heads. An element is a bool, a number under 2**31 in magnitude (or an \
infinity) or a string of at most {MAX_ELEMENT_CHARS} characters, never a list or tuple. One \
`SOp.zip` reads at most {MAX_ZIP_BITS} bits at a position, such as five large numbers or 17 \
characters. The rest is ordinary Python without classes or `yield`. The names above need no \
import, and you may import math, functools and operator.

For example, this counts the vowels up to each position:
```python
def vowels(seq=tokens):
    so_far = key(indices) <= query(indices)
    return so_far.value(where(seq.has("aeiou"), 1, 0))
```"""


def format_code_block(program: str) -> str:
    fence = "~~~~" if "```" in program else "```"
    return f"{fence}python\n{program.rstrip()}\n{fence}"


def format_call(puzzle: Puzzle, case: Case) -> str:
    return f"{puzzle.function_name}({', '.join(map(repr, case.arguments))})"


def _format_case(puzzle: Puzzle, case: Case) -> str:
    return f"Call: {format_call(puzzle, case)}\nInput: {case.input!r}"


def _format_budget(budget: Budget) -> str:
    return (
        f"Budget: {budget.size}.\nA program with more of either fails, even if its output is "
        "right. Each call of `.value` that the result depends on is one head, however often its "
        "result is used. A head is one layer above the highest head that its keys, queries or "
        "values depend on. Everything else is free. A program within the budget exists."
    )


def build_prompt(task: RaspTask) -> list[Message]:
    puzzle = get_puzzle(task.puzzle)
    helpers = "".join(f"\n- {HELPERS[name]}" for name in puzzle.helpers)
    lengths = f"Inputs have at least one element and at most {MAX_LENGTH}."
    parts = [
        "" if puzzle.is_long else f"Puzzle: {puzzle.name}",  # a family's name hints at its method
        f"Write `def {puzzle.signature}`, which returns a sequence expression.",
        puzzle.description,
        puzzle.domain if puzzle.is_long else f"{puzzle.domain} {lengths}",
        _format_budget(task.budget) if task.budget else "",
        f"Example:\n{_format_case(puzzle, puzzle.example)}\nExpected: {puzzle.example.expected!r}",
        f"Already defined for you:{helpers}" if helpers else "",
        "End your reply with the whole program in a ```python code block. Only the last block "
        "is run. Hidden tests call the function with every argument but `seq`, and compare its "
        "output on many inputs. You score 1 if they all pass, and 0 otherwise."
        + (" After a failure you see the error or one failing case." if task.max_turns > 1 else ""),
        f"Attempts left: {task.max_turns}",
    ]
    return [system(LANGUAGE), user("\n\n".join(filter(None, parts)))]


def describe_failure(puzzle: Puzzle, result: GradingResult) -> str:
    """Return the feedback text for a `result` whose outcome is not `SOLVED`."""
    if result.outcome == NO_ANSWER:
        return "No program was found. End your reply with one in a ```python code block."
    case = result.case
    if result.error:
        lines = [f"Error: {result.error}"]
        if result.is_name_error:
            lines.append("Only the last code block is run, so it must hold the whole program.")
        return "\n".join([*lines, _format_case(puzzle, case)] if case else lines)
    assert case is not None and result.output is not None
    lines = ["A test failed.", _format_case(puzzle, case), f"Expected: {case.expected!r}"]
    lines.append(f"Got: {result.output!r}")
    if len(case.expected) > _MAX_SHORT_OUTPUT_LENGTH:
        mismatches = map(ne, case.expected, result.output)
        lines.append(f"The first difference is at position {list(mismatches).index(True)}.")
    return "\n".join(lines)


def build_feedback(task: RaspTask, result: GradingResult, attempts_left: int) -> Message:
    return user(
        f"{describe_failure(get_puzzle(task.puzzle), result)}\n\nAttempts left: {attempts_left}"
    )
