"""The built-in players, and the typed observations and actions of a conversation."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from engine.errors import InputError
from engine.game import Player
from engine.messages import Message, assistant, get_content_text
from engine.search.baselines import choose_batch_size
from engine.search.episode.ping_results import parse_samples
from engine.search.posterior import Posterior
from engine.search.prompts import parse_action_mode, parse_rules
from engine.search.rules import Action, Actions, Guess, Ping, Rules, Sample
from engine.search.solvers.policy import get_policy
from engine.seeding import player_rng

_encode_json = json.JSONEncoder(default=int).encode  # coordinates may be numpy integers


@dataclass(frozen=True)
class Observation:
    rules: Rules
    samples: tuple[Sample, ...]
    actions: Actions = "tools"

    @property
    def pings_left(self) -> int:
        return self.rules.max_pings - len(self.samples)

    def posterior(self) -> Posterior:
        """Return a new `Posterior` conditioned on `samples`."""
        return Posterior(self.rules.target_range, self.rules.d_min, self.rules.d_max, self.samples)


def parse_observation(messages: Sequence[Message]) -> Observation:
    """Parse the rules and the samples in `messages`. Raise `InputError` if there is no prompt."""
    rules = None
    actions: Actions = "tools"
    samples: list[Sample] = []
    for message in messages:
        role = message.get("role")
        if role == "tool" or (role == "user" and actions == "text"):
            content = message.get("content")  # each turn parses all results, so avoid a call
            samples += parse_samples(content if type(content) is str else get_content_text(message))
        elif role == "user" and rules is None and (rules := parse_rules(get_content_text(message))):
            actions = parse_action_mode(get_content_text(message))
    if rules is None:
        raise InputError("messages has no user message with a vf-thick-fog prompt")
    return Observation(rules, tuple(samples), actions)


def format_action(action: Action, actions: Actions, sample_count: int = 0) -> Message:
    """Format `action` as a message. `sample_count` makes tool call ids unique across turns."""
    if isinstance(action, Guess):
        return assistant(f"Answer: {action.x} {action.y}")
    pings = action if isinstance(action, list) else [action]
    if not pings or not all(isinstance(ping, Ping) for ping in pings):
        raise InputError(f"action is {action!r}; expected a Guess, a Ping or a list of Pings")
    if actions == "text":
        return assistant("\n".join(f"<ping>{x} {y} {k}</ping>" for x, y, k in pings))
    calls = [
        {
            "id": f"ping{sample_index:05}",
            "type": "function",
            "function": {"name": "ping", "arguments": _encode_json(ping._asdict())},
        }
        for sample_index, ping in enumerate(pings, sample_count)
    ]
    return assistant("") | {"tool_calls": calls}


def play_optimal_turn(messages: Sequence[Message]) -> Message:
    observation = parse_observation(messages)
    return format_action(
        get_policy(observation.rules).choose_action(observation.samples),
        observation.actions,
        len(observation.samples),
    )


def play_shortcut_turn(messages: Sequence[Message]) -> Message:
    """Return the `shortcut` player's move after `messages`.

    It averages one batch of samples at each of two corners, and rounds the estimate.
    """
    observation = parse_observation(messages)
    target_range, batch_size = observation.rules.target_range, choose_batch_size(observation.rules)
    if batch_size and not observation.samples:
        return format_action(
            [
                Ping(-target_range, -target_range, batch_size),
                Ping(-target_range, target_range, batch_size),
            ],
            observation.actions,
        )
    u, v = (
        fmean(
            [reading - 2 * target_range for _, y, reading in observation.samples if y == corner_y]
            or [0]
        )
        for corner_y in (-target_range, target_range)
    )
    x, y = (max(-target_range, min(target_range, round(doubled / 2))) for doubled in (u + v, u - v))
    return format_action(Guess(x, y), observation.actions)


def play_random_turn(messages: Sequence[Message]) -> Message:
    """Reply to `messages` with a guess of a uniformly random cell, without sampling."""
    observation, rng = parse_observation(messages), player_rng(messages)
    x, y = (rng.randrange(observation.rules.side) - observation.rules.target_range for _ in "xy")
    return format_action(Guess(x, y), observation.actions)


PLAYERS: dict[str, Player] = {
    "optimal": play_optimal_turn,
    "shortcut": play_shortcut_turn,
    "random": play_random_turn,
}
