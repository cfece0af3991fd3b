"""The metrics of an episode and their weights."""

from engine.csp.grading.episode import LogicEpisode
from engine.csp.grading.proof_checker import check_proof
from engine.csp.model.puzzle import Puzzle
from engine.csp.solvers.exact import get_unique_solution
from engine.csp.task import LogicTask
from engine.game import Score

WEIGHTS = {
    "correctness_score": 0.5,
    "efficiency_score": 0.2,
    "reasoning_quality_score": 0.2,
    "format_compliance_score": 0.1,
}
STRICT_WEIGHTS = {"solved": 1.0}
TURNS_PER_QUESTION = 2
MIN_NEEDED_CITATIONS = 20
"""The minimum citation count of a full proof.

One redundant citation thus costs under 0.05 in any puzzle.
"""


def get_answered_items(puzzle: Puzzle, episode: LogicEpisode, item: int) -> set[int]:
    """Return the items in the category of `item` that the answer assigns to its correct person."""
    owner = get_unique_solution(puzzle)[item]
    return (episode.answer or {}).get((owner, puzzle.get_category(item)), set())


def find_missed_items(puzzle: Puzzle, episode: LogicEpisode) -> list[int]:
    """Return the cells that the answer in `episode` omits or gets wrong, and its wrong houses."""
    if episode.answer is None:
        return list(puzzle.cells)
    houses = range(len(puzzle.values), puzzle.item_count)
    return [
        *(item for item in puzzle.cells if get_answered_items(puzzle, episode, item) != {item}),
        *(house for house in houses if get_answered_items(puzzle, episode, house) - {house}),
    ]


def score_episode(task: LogicTask, episode: LogicEpisode) -> Score:
    """Return the metrics and outcome of `episode` under the rules of `task`."""
    puzzle, rules = task.puzzle, task.rules
    cell_count, missed = len(puzzle.cells), find_missed_items(puzzle, episode)
    solved = not missed
    extra_turns = episode.turns - rules.min_turns + TURNS_PER_QUESTION * len(episode.questions)
    efficiency = max(0.0, 1 - extra_turns / (rules.max_turns - rules.min_turns + 1))
    checked_proof = check_proof(puzzle, episode.record)
    proved_fraction, redundant_count = (
        len(checked_proof.find_proved_cells()) / cell_count,
        checked_proof.count_redundant_citations(),
    )
    needed_count = max(
        MIN_NEEDED_CITATIONS * proved_fraction, checked_proof.count_needed_citations()
    )
    statuses = [verdict.status for verdict in checked_proof.verdicts.values()]
    well_formed_count = sum(reply.is_well_formed(rules.scoring) for reply in episode.replies)
    metrics = {
        "correctness_score": (cell_count - sum(item in puzzle.cells for item in missed))
        / cell_count,
        "efficiency_score": efficiency if solved else 0.0,
        "reasoning_quality_score": proved_fraction * needed_count / (needed_count + redundant_count)
        if redundant_count
        else proved_fraction,
        "format_compliance_score": well_formed_count / max(1, episode.turns),
        "solved": float(solved),
        "proved": float(proved_fraction == 1 and set(statuses) == {"follows"}),
        "answered": float(episode.answer is not None),
        "turns": float(episode.turns),
        "questions": float(len(episode.questions)),
        "steps_not_following": float(statuses.count("does not follow")),
        "false_steps": float(statuses.count("false")),
        "unchecked_steps": float(statuses.count("unchecked")),
    }
    outcome = "solved" if solved else "wrong answer" if episode.answer else "no answer"
    weights = STRICT_WEIGHTS if rules.scoring == "strict" else WEIGHTS
    return Score(metrics, dict(weights), solved, outcome)
