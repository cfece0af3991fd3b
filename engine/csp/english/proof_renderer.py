"""Renders a proof as numbered English lines, quoting each clue only once."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from engine.csp.english.clue_renderer import (
    ClueRenderer,
    capitalize_sentence,
    get_renderer,
    join_phrases,
)
from engine.csp.model.puzzle import Fact, Puzzle
from engine.csp.solvers.prover import Proof, ProofStep

MAX_PREMISES_RESTATED = 2
_INDENT = "  "
_FACT_POLARITIES = {"same": True, "at": True, "different": False, "not_at": False}


class Paragraph(NamedTuple):
    """One line, or all lines of a proof by contradiction."""

    last_id: int
    """The id of the last top-level step that these lines render."""
    lines: list[str]


def format_clue_numbers(numbers: Sequence[int]) -> str:
    """Return `numbers` as `clue 1` or `clues 1, 2`."""
    return f"clue{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"


def format_item(puzzle: Puzzle, item: int) -> str:
    """Return the value of `item`, or `house N` for a house."""
    return f"house {house}" if (house := puzzle.get_house_number(item)) else puzzle.values[item]


def group_negative_facts(facts: Sequence[Fact], person_count: int) -> Iterator[Sequence[Fact]]:
    """Yield `facts` in consecutive groups that can share a sentence.

    A group is one fact, or negative facts between one item and several values of one category.
    """
    start = 0
    while start < len(facts):
        first, end = facts[start], start + 1
        while end < len(facts) and not (first.same or facts[end].same):
            second, fact = facts[start + 1], facts[end]
            fixed_field, varying_field = (0, 1) if first.a == second.a else (1, 0)
            if (
                fact[fixed_field] != first[fixed_field]
                or fact[varying_field] // person_count != first[varying_field] // person_count
            ):
                break
            end += 1
        yield facts[start:end]
        start = end


def render_fact_group(renderer: ClueRenderer, group: Sequence[Fact]) -> str:
    """Return the sentence for a `group` from `group_negative_facts`, without a final period."""
    first = group[0]
    if len(group) == 1:
        return renderer.render_fact(*first)
    if first.a == group[1].a:
        return renderer.render_negations(first.a, [fact.b for fact in group])
    subjects = [renderer.render_subject(fact.a) for fact in group]
    negated_subject = (
        f"Neither {join_phrases(subjects, 'nor')}"
        if len(group) == 2
        else f"None of {join_phrases(subjects, 'and')}"
    )
    return f"{negated_subject} {renderer.render_item('does', first.b)}"


def render_proof(puzzle: Puzzle, proof: Proof, known: Sequence[Fact] = ()) -> list[Paragraph]:
    """Return the paragraphs of `proof`, which was built from the `known` facts."""
    renderer = _ProofRenderer(puzzle, known)
    paragraphs, start = [], 0
    for last_id, end in renderer.add_steps(proof, indent=""):
        paragraphs.append(Paragraph(last_id, renderer.lines[start:end]))
        start = end
    return paragraphs


def render_proof_text(puzzle: Puzzle, proof: Proof) -> str:
    """Return the lines of `proof` as one string."""
    renderer = _ProofRenderer(puzzle, ())
    renderer.add_steps(proof, indent="")
    return "\n".join(renderer.lines)


class _ProofRenderer:
    """Appends the numbered lines of a proof to `lines`."""

    def __init__(self, puzzle: Puzzle, known: Sequence[Fact]) -> None:
        self.lines: list[str] = []
        self._clues, self._names = puzzle.clues, puzzle.get_category_values(0)
        self._renderer = renderer = get_renderer(puzzle)
        subjects, negations, predicates = map(renderer.render_items, ("who", "does_not", "does"))
        self._subjects = [
            self._decapitalize_sentence(capitalize_sentence(f"{who} ")) for who in subjects
        ]
        self._predicates = negations, predicates
        self._clue_facts = {
            number: Fact.from_items(clue.items[0], clue.items[1], _FACT_POLARITIES[clue.type])
            for number, clue in enumerate(puzzle.clues, 1)
            if clue.type in _FACT_POLARITIES
        }
        self._clue_fact_set = set(self._clue_facts.values())
        self._stated = {-n: (fact, self._render_clause(fact), 0) for n, fact in enumerate(known, 1)}
        """The fact, clause and line number of each step id. A known fact has the line number 0."""
        self._quote_lines: dict[int, int] = {}  # by clue number

    def add_steps(self, steps: Sequence[ProofStep], indent: str) -> list[tuple[int, int]]:
        """Render `steps`. Return each paragraph's last step id, and the line count after it."""
        paragraph_ends, index = [], 0
        while index < len(steps):
            step_id, fact, clue, premises, subproof = steps[index]
            if fact is None:
                self._add_line(indent, self._render_contradiction(clue, premises))
            elif subproof:
                self._add_refutation(step_id, fact, subproof, indent)
            elif not fact.same and (group := self._find_fact_group(steps, index)):
                self._add_fact_group(steps[index], group, indent)
                step_id, index = step_id + len(group) - 1, index + len(group) - 1
            elif clue and self._clue_facts.get(clue) == fact:  # the quotation states the fact
                if clue not in self._quote_lines:
                    self._add_line(indent, self._quote_clue(clue).rstrip())
                self._stated[step_id] = fact, "", self._quote_lines[clue]
            else:
                clause = self._render_clause(fact)
                text = self._justify_claim(clause, fact.same, clue, premises)
                self._stated[step_id] = fact, clause, self._add_line(indent, text)
            paragraph_ends.append((step_id, len(self.lines)))
            index += 1
        return paragraph_ends

    def _find_fact_group(self, steps: Sequence[ProofStep], start: int) -> Sequence[Fact]:
        """Return the facts from `steps[start]` on that share reasons and a line, if several do."""
        first, facts = steps[start], []
        if start + 1 == len(steps) or steps[start + 1].premises != first.premises:
            return ()
        for index in range(start, len(steps)):
            _, fact, clue, premises, subproof = steps[index]
            if premises != first.premises or clue != first.clue or subproof or fact is None:
                break
            facts.append(fact)
        group = next(group_negative_facts(facts, len(self._names)))
        return group if len(group) > 1 else ()

    def _add_line(self, indent: str, text: str) -> int:
        """Append a line with `text`, and return its number."""
        line_number = len(self.lines) + 1
        self.lines.append(f"{indent}Step {line_number}. {text}")
        return line_number

    def _add_fact_group(self, first: ProofStep, group: Sequence[Fact], indent: str) -> None:
        claim = self._decapitalize_sentence(render_fact_group(self._renderer, group))
        text = self._justify_claim(claim, False, first.clue, first.premises)
        line_number = self._add_line(indent, text)
        for step_id, fact in enumerate(group, first.id):
            self._stated[step_id] = fact, self._render_clause(fact), line_number

    def _add_refutation(self, step_id: int, fact: Fact, subproof: Proof, indent: str) -> None:
        assumption = fact.negate()
        assumed, concluded = self._render_clause(assumption), self._render_clause(fact)
        line_number = self._add_line(indent, f"Suppose {assumed}.")
        self._stated[subproof[0].id] = assumption, assumed, line_number
        self.add_steps(subproof[1:], indent + _INDENT)
        closing = f"So step {line_number} is wrong, and {concluded}."
        self._stated[step_id] = fact, concluded, self._add_line(indent, closing)

    def _justify_claim(
        self, claim: str, is_pairing: bool, clue: int | None, premises: tuple[int, ...]
    ) -> str:
        """Return the sentence that derives the clause `claim`, after any quotation of `clue`."""
        is_quoted = clue in self._quote_lines
        quote = self._quote_clue(clue) if clue and not is_quoted else ""
        if not premises:
            return f"By clue {clue}, {claim}." if is_quoted else f"{quote}So {claim}."
        if restated := self._restate_premises(premises):
            citation = f"by clue {clue}, " if is_quoted else ""
            return f"{quote}{capitalize_sentence(restated)}, so {citation}{claim}."
        reasons = self._cite_premises(premises)
        if is_quoted:
            return f"By clue {clue} and {reasons}, {claim}."
        if quote:
            return f"{quote}With {reasons}, {claim}."
        if is_pairing and len(premises) > MAX_PREMISES_RESTATED:
            return f"By elimination ({reasons}), {claim}."
        return f"By {reasons}, {claim}."

    def _render_contradiction(self, clue: int | None, premises: tuple[int, ...]) -> str:
        quote = self._quote_clue(clue) if clue and clue not in self._quote_lines else ""
        violated = f"clue {clue}" if clue else "the rule of one value each"
        if restated := self._restate_premises(premises):
            return f"{quote}But {restated}, which contradicts {violated}."
        reasons = self._cite_premises(premises)
        return f"{quote}But {reasons} contradict{'s' * reasons.startswith('step ')} {violated}."

    def _quote_clue(self, number: int) -> str:
        """Return the quotation of clue `number`, and record that the next line has it."""
        self._quote_lines[number] = len(self.lines) + 1
        return f"Clue {number}: {self._renderer.render_listed_clue(self._clues[number - 1])} "

    def _restate_premises(self, premises: tuple[int, ...]) -> str:
        """Return `premises` as clauses, or "" if there are too many or one repeats a clue."""
        if len(premises) > MAX_PREMISES_RESTATED:
            return ""
        text = ""
        for premise in premises:
            fact, clause, line_number = self._stated[premise]
            if fact in self._clue_fact_set:
                return ""
            if line_number:
                clause = f"{clause} (step {line_number})"
            text = f"{text} and {clause}" if text else clause
        return text

    def _cite_premises(self, premises: tuple[int, ...]) -> str:
        if len(premises) == 1 and premises[0] > 0:
            return f"step {self._stated[premises[0]][2]}"
        numbers = sorted({self._stated[premise][2] for premise in premises if premise > 0})
        cited = ["your steps"] if premises and premises[0] < 0 else []
        if numbers:
            cited.append(f"step{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}")
        return " and ".join(cited)

    def _render_clause(self, fact: Fact) -> str:
        return self._subjects[fact.a] + self._predicates[fact.same][fact.b]

    def _decapitalize_sentence(self, sentence: str) -> str:
        """Return `sentence` with its first word in lowercase, unless that word begins a name."""
        is_template_word = sentence.startswith(("The ", "House ", "Neither ", "None of "))
        if is_template_word and not sentence.startswith(self._names):
            return sentence[0].lower() + sentence[1:]
        return sentence
