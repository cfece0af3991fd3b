"""The built-in players. Each parses the instance from the prompt, as a model must."""

from collections.abc import Sequence

from engine.dp.answer import Answer
from engine.dp.prompts import format_answer, parse_prompt
from engine.dp.registry import get_spec
from engine.dp.shared.instance import Instance
from engine.game import Player
from engine.messages import Message, assistant
from engine.seeding import player_rng

Observation = Instance
Action = Answer


def build_reply(action: Action) -> Message:
    """Return the assistant message that states `action` in the prompt's answer format."""
    return assistant(format_answer(action))


def play_optimal_turn(messages: Sequence[Message]) -> Message:
    """Reply with the exact solver's answer to the prompt in `messages`."""
    return build_reply(parse_prompt(messages).best_answer)


def play_shortcut_turn(messages: Sequence[Message]) -> Message:
    """Reply with the heuristic baseline's answer to the prompt in `messages`."""
    instance = parse_prompt(messages)
    return build_reply(get_spec(instance).load_generator().solve_heuristically(instance))


def play_random_turn(messages: Sequence[Message]) -> Message:
    """Reply with a random answer, seeded by `messages`."""
    instance = parse_prompt(messages)
    generator = get_spec(instance).load_generator()
    return build_reply(generator.guess_answer(instance, player_rng(messages)))


PLAYERS: dict[str, Player] = {
    "optimal": play_optimal_turn,
    "shortcut": play_shortcut_turn,
    "random": play_random_turn,
}
