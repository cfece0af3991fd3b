"""Explanations of the optimal player's moves, hints, and terminal input."""

import re
from collections.abc import Sequence

from engine.errors import InputError
from engine.messages import Message
from engine.replies import plain
from engine.search.players import Observation, format_action, parse_observation
from engine.search.posterior import Posterior
from engine.search.reply_parser.pings import parse_integer
from engine.search.rules import Action, Guess, Ping
from engine.search.solvers.policy import get_policy

_SHOWN_CELL_COUNT = 3
INPUT_HELP = "Type `ping X Y` for one sample, `ping X Y K` for K samples, or `X Y` to guess."

_TYPED_PUNCTUATION = re.compile(r"</ping>|[(),:<>]|\b[xyk] ?=")


def build_expert_reply(messages: Sequence[Message]) -> Message:
    """Return the optimal player's next move after `messages`, preceded by its derivation."""
    observation = parse_observation(messages)
    action = get_policy(observation.rules).choose_action(observation.samples)
    move, posterior = (
        format_action(action, observation.actions, len(observation.samples)),
        observation.posterior(),
    )
    lines = [
        *_explain_bounds(observation),
        _describe_posterior(posterior),
        _explain_action(observation, posterior, action),
    ]
    if isinstance(action, Guess):
        lines += _explain_guess(observation, posterior, action)
    lines.append(move["content"])
    return move | {"content": "\n".join(lines).strip()}


def build_hint(messages: Sequence[Message]) -> str:
    """Return a summary of the posterior after `messages`, and the optimal player's next move."""
    observation = parse_observation(messages)
    action = get_policy(observation.rules).choose_action(observation.samples)
    if isinstance(action, Guess):
        advice = f"guess {action.x} {action.y}"
    else:
        advice = " and ".join(f"ping {x} {y} {k}" for x, y, k in _to_ping_list(action))
    return f"{_describe_posterior(observation.posterior())} The solver would {advice}."


def parse_terminal_input(text: str) -> Action:
    """Parse `text` as a ping or a guess. Raise `InputError` otherwise, since a guess is final."""
    tokens = _TYPED_PUNCTUATION.sub(" ", plain(text).lower()).split()
    verb = tokens.pop(0) if tokens and tokens[0].isalpha() else "guess"
    numbers = [number for number in map(parse_integer, tokens) if number is not None]
    if len(numbers) == len(tokens):
        if verb == "ping" and len(numbers) in (2, 3):
            return Ping(*numbers)
        if verb in ("guess", "answer") and len(numbers) == 2:
            return Guess(*numbers)
    raise InputError(f"cannot parse {text[:80]!r} as a move. {INPUT_HELP}")


def format_percent(probability: float) -> str:
    """Format `probability` to three significant digits, without rounding up to 100%."""
    return "over 99.9%" if 0.999 < probability < 1 else f"{100 * probability:.3g}%"


def _to_ping_list(pings: Ping | list[Ping]) -> list[Ping]:
    return pings if isinstance(pings, list) else [pings]


def _format_diagonal(corner_y: int) -> str:
    return "x + y" if corner_y < 0 else "x - y"


def _get_reading_spans(observation: Observation) -> dict[int, tuple[int, int]]:
    """Return the minimum and maximum reading per sampled corner of `observation`, keyed by y."""
    target_range, spans = observation.rules.target_range, {}
    for corner_y in (-target_range, target_range):
        if readings := [
            reading for x, y, reading in observation.samples if (x, y) == (-target_range, corner_y)
        ]:
            spans[corner_y] = min(readings), max(readings)
    return spans


def _explain_bounds(observation: Observation) -> list[str]:
    """Return a sentence for the bound from each corner's extreme readings in `observation`."""
    target_range = observation.rules.target_range
    return [
        f"Readings at ({-target_range}, {corner_y}) span {low} to {high}, so "
        f"{high - 2 * target_range} - d <= {_format_diagonal(corner_y)} "
        f"<= {low - 2 * target_range} + d."
        for corner_y, (low, high) in _get_reading_spans(observation).items()
    ]


def _explain_guess(observation: Observation, posterior: Posterior, guess: Guess) -> list[str]:
    """Return the sentences that derive `guess` from the bounds on both diagonals."""
    spans, offset = _get_reading_spans(observation), 2 * observation.rules.target_range
    if len(spans) < 2:
        return []
    d = min(d for d, probability in posterior.noise_probabilities().items() if probability)
    bounds = " and ".join(
        f"{high - offset - d} <= {_format_diagonal(corner_y)} <= {low - offset + d}"
        for corner_y, (low, high) in spans.items()
    )
    d_text = f"d = {d}"
    if posterior.d_min < posterior.d_max:
        d_text = f"Narrow noise explains the readings best, and the least d that fits a cell, {d},"
    u, v = guess.x + guess.y, guess.x - guess.y
    return [
        f"{d_text} gives {bounds}.",
        f"The two are both even or both odd, so I take {u} and {v}. "
        f"Half their sum is x = {guess.x}, and half their difference is y = {guess.y}.",
    ]


def _describe_posterior(posterior: Posterior) -> str:
    if posterior.candidate_count == 1:
        return f"Only {tuple(posterior.best()[0])} can be the target."
    if not posterior.sample_count:
        return f"All {posterior.candidate_count} cells are equally likely."
    cells = ", ".join(
        f"{tuple(cell)} at {format_percent(probability)}"
        for cell, probability in posterior.likeliest(_SHOWN_CELL_COUNT)
    )
    text = (
        f"Samples so far: {posterior.sample_count}. Cells that fit: {posterior.candidate_count}. "
    )
    if posterior.d_min < posterior.d_max:
        d, probability = max(posterior.noise_probabilities().items(), key=lambda item: item[1])
        text += f"Likeliest d: {d} at {format_percent(probability)}. "
    return f"{text}Likeliest cells: {cells}."


def _explain_action(observation: Observation, posterior: Posterior, action: Action) -> str:
    risk = observation.rules.correct_reward * (1 - posterior.best()[1])
    risk_text = f"Guessing now gives up {risk:.1f} on average"
    if isinstance(action, Guess):
        if not observation.pings_left:
            return "No samples are left, so I take the likeliest cell."
        return f"{risk_text}, and more samples would cost more than they win back."
    pings = _to_ping_list(action)
    if observation.samples:
        request_text = " and ".join(f"{k} more of {_format_diagonal(y)}" for _, y, k in pings)
        return f"{risk_text}, so I keep sampling: {request_text}."
    offset = 2 * observation.rules.target_range
    uses = " and ".join(
        f"from ({x}, {y}) it is {_format_diagonal(y)} + {offset}" for x, y, _ in pings
    )
    return (
        f"The distance from a corner is linear: {uses}. "
        "The noise is bounded, so the lowest and highest readings say more than their mean."
    )
