"""Report views of an episode: the posterior, and each move's regret and control variate (luck)."""

import math
from bisect import bisect_right
from typing import NamedTuple

from engine.search.episode.replay import compute_readings
from engine.search.expert import format_percent
from engine.search.posterior import Posterior
from engine.search.rules import Cell, Ping
from engine.search.scoring import MAJOR_REGRET_FRACTION, EpisodeAnalysis, score_episode
from engine.search.task import FogTask
from engine.views import Heatmap, Mark, Marks, Point, Table, Text, View

MAX_PIXELS = 51
"""The maximum side of a heatmap. A larger area is aggregated into blocks of cells."""
CLOSE_UP_RADIUS = 6
_SHOWN_MOVE_COUNT = 3
_MIN_SHOWN_REGRET = 0.5
"""The smallest regret that is displayed: half of the cost of one sample."""


class _MoveSummary(NamedTuple):
    turn: int
    name: str
    regret: float
    control_variate: float
    note: str = ""
    observation_cells: tuple[str, str, str] = ("", "", "")
    """The move's readings, then the candidate count and the best guess's probability after it."""


def build_review(task: FogTask, analysis: EpisodeAnalysis) -> list[View]:
    target_range, (x, y) = task.rules.target_range, task.target
    pings = [call for call in analysis.episode.calls if isinstance(call, Ping)]
    points = [
        *dict.fromkeys(Point(ping.x, ping.y, "ping", "dot") for ping in pings),
        Point(x, y, "target", "ring"),
    ]
    if analysis.guess:
        points.append(Point(*analysis.guess, "guess", "cross"))

    def build_square_heatmap(title: str, center: Cell, radius: int) -> Heatmap:
        low = Cell(*(max(-target_range, coordinate - radius) for coordinate in center))
        high = Cell(*(min(target_range, coordinate + radius) for coordinate in center))
        return _build_heatmap(title, analysis.decomposition.posterior, low, high, points)

    moves = _summarize_pings(task, analysis) + _summarize_ending(task, analysis)
    views: list[View] = [_build_summary(task, analysis, moves), _mark_costliest_moves(task, moves)]
    views.append(build_square_heatmap("Pings over the final posterior", Cell(0, 0), target_range))
    if target_range > CLOSE_UP_RADIUS and pings:
        views.append(
            build_square_heatmap("The final posterior near the target", Cell(x, y), CLOSE_UP_RADIUS)
        )
    return [*views, _build_move_table(moves)]


def _format_reward(amount: float) -> str:
    return f"{amount:z.1f}"


def _build_summary(task: FogTask, analysis: EpisodeAnalysis, moves: list[_MoveSummary]) -> Text:
    decomposition, luck = analysis.decomposition, sum(move.control_variate for move in moves)
    baseline, regret = decomposition.optimal_baseline, analysis.regret
    best_cell, probability = decomposition.posterior.best()
    outcome = score_episode(task, analysis).outcome
    lines = [
        f"Outcome: {outcome}. Samples taken: {analysis.episode.sample_count}.",
        f"The target was {task.target}, and d was {task.d}.",
        f"The best guess on this evidence was {tuple(best_cell)}, "
        f"at {format_percent(probability)}.",
    ]
    if analysis.guess:
        percent = format_percent(analysis.guess_probability)
        lines.append(f"The guess was {tuple(analysis.guess)}, at {percent}.")
    label = "Knowing the target would pay"
    if decomposition.value_function:
        label = "Optimal play expects"
    lines.append(
        f"{label} {_format_reward(baseline)}. This play gave up {_format_reward(regret)}, "
        f"and luck {'took' if luck < 0 else 'added'} {_format_reward(abs(luck))}, "
        f"which leaves {_format_reward(baseline - regret + luck)}."
    )
    return Text("Result", "\n".join(lines))


def _summarize_pings(task: FogTask, analysis: EpisodeAnalysis) -> list[_MoveSummary]:
    rules, episode, moves = task.rules, analysis.episode, []
    posterior = Posterior(rules.target_range, rules.d_min, rules.d_max)
    calls = zip(
        episode.calls,
        compute_readings(task, episode.calls),
        analysis.decomposition.attributions,
        strict=True,
    )
    for index, (call, readings, attribution) in enumerate(calls):
        turn = bisect_right(episode.turn_starts, index)
        if isinstance(call, str):
            moves.append(_MoveSummary(turn, f"invalid: {call}", *attribution))
            continue
        for reading in readings:
            posterior.update(call.x, call.y, reading)
        candidate_count, probability = (
            str(posterior.candidate_count),
            format_percent(posterior.best()[1]),
        )
        expected_gain = _format_reward(call.k - attribution.regret)
        note = f"It cost {call.k}, and was expected to win {expected_gain}."
        name = f"ping ({call.x}, {call.y}), k = {call.k}"
        moves.append(
            _MoveSummary(
                turn,
                name,
                *attribution,
                note,
                (" ".join(map(str, readings)), candidate_count, probability),
            )
        )
    return moves


def _summarize_ending(task: FogTask, analysis: EpisodeAnalysis) -> list[_MoveSummary]:
    """Return the last turn's decisions in `analysis`: to stop sampling, and the guessed cell."""
    episode, guess, rules = analysis.episode, analysis.guess, task.rules
    turn = len(episode.turn_starts) + (episode.ending in ("replied", None))
    best = f"The best guess had a chance of {format_percent(analysis.best_probability)}"
    left = (
        f"{best}, with {rules.max_pings - episode.sample_count} of {rules.max_pings} samples left."
    )
    stop = _MoveSummary(turn, "stop sampling", analysis.stopping_regret, 0, left)
    if guess is None:
        name = "no guess" if episode.ending in ("replied", None) else f"no guess: {episode.ending}"
        return [stop, _MoveSummary(turn, name, analysis.guessing_regret, 0, f"{best}.")]
    control_variate = rules.correct_reward * ((guess == task.target) - analysis.guess_probability)
    note = f"{best}, and this one {format_percent(analysis.guess_probability)}."
    return [
        stop,
        _MoveSummary(
            turn, f"guess {tuple(guess)}", analysis.guessing_regret, control_variate, note
        ),
    ]


def _mark_costliest_moves(task: FogTask, moves: list[_MoveSummary]) -> Marks:
    major_regret = MAJOR_REGRET_FRACTION * task.rules.correct_reward
    marks = [
        Mark(
            f"Turn {move.turn}, {move.name}: gave up {_format_reward(move.regret)}",
            "bad" if move.regret > major_regret else "weak",
            move.note,
        )
        for move in sorted(moves, key=lambda move: -move.regret)[:_SHOWN_MOVE_COUNT]
        if move.regret >= _MIN_SHOWN_REGRET
    ]
    no_regret_mark = Mark(f"No move gave up as much as {_MIN_SHOWN_REGRET}", "good")
    return Marks("Costliest moves", marks or [no_regret_mark])


def _build_move_table(moves: list[_MoveSummary]) -> Table:
    columns = ["Turn", "Move", "Regret", "Luck", "Samples", "Cells that fit", "Best guess's chance"]
    rows = [
        [
            str(move.turn),
            move.name,
            _format_reward(move.regret),
            _format_reward(move.control_variate),
            *move.observation_cells,
        ]
        for move in moves
    ]
    return Table("Moves", columns, rows)


def _build_heatmap(
    title: str, posterior: Posterior, low: Cell, high: Cell, points: list[Point]
) -> Heatmap:
    step = math.ceil((max(high.x - low.x, high.y - low.y) + 1) / MAX_PIXELS)
    grid = posterior.grid(low, high, step)
    # The last block may be partial. The axes end with the cells, and not with that block.
    extent = (low.x - 0.5, high.x + 0.5, low.y - 0.5, high.y + 0.5)
    visible_points = tuple(p for p in points if low.x <= p.x <= high.x and low.y <= p.y <= high.y)
    area = "cell" if step == 1 else f"block of {step} by {step} cells"
    scale = f"Chance that the target is in this {area}"
    return Heatmap(
        title, grid.T[::-1].tolist(), extent, "x", "y", visible_points, scale_label=scale
    )
