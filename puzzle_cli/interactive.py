"""Plays an episode in the terminal: prints the game's messages and reads moves from stdin."""

import sys
from collections.abc import Sequence
from contextlib import suppress

from engine.errors import InputError
from engine.game import AnyGame, Score, Task
from engine.messages import Message, get_content_text
from engine.views import Table, Text, View
from puzzle_cli.terminal import print_error
from puzzle_cli.view_renderer import render_views

HINT_COMMANDS, QUIT_COMMANDS = ("hint", "?"), ("quit", "exit")
ROLE_TITLES = {"system": "Rules", "user": "Game", "tool": "Result"}


def play_episode(game: AnyGame, task: Task, always_hint: bool) -> None:
    """Play `task` interactively, then print its review and score.

    Args:
        game: The game that responds and scores.
        task: The task to play.
        always_hint: Whether to print a hint before every turn.

    Raises:
        InputError: Standard input is closed.
    """
    if sys.stdin is None:
        raise InputError("standard input is closed, so there are no moves to read")
    if sys.stdin.isatty():
        with suppress(ImportError):
            import readline  # noqa: F401 (gives `input` line editing and history)

    messages = game.prompt(task)
    _print_messages(messages)
    render_views(
        [Text("How to type", f"{game.input_help}\nType hint for a hint, or quit to stop.")]
    )
    while move := _read_move(game, messages, always_hint):
        messages.append(move)
        if not (replies := game.respond(task, messages)):
            break
        messages += replies
        _print_messages(replies)
    else:
        render_views([Text("", "Stopped before the end; what was played is scored.")])
    render_views([*game.review(task, messages), *_create_score_views(game.score(task, messages))])


def _print_messages(messages: Sequence[Message]) -> None:
    render_views(
        Text(ROLE_TITLES[message["role"]], get_content_text(message)) for message in messages
    )


def _read_move(game: AnyGame, messages: Sequence[Message], always_hint: bool) -> Message | None:
    """Return the next move that `game` can parse, or None on a quit command or end of input."""
    if always_hint:
        render_views([Text("Hint", game.hint(messages))])
    while True:
        text = _read_turn(is_multiline=game.has_multiline_input)
        command = text.strip().lower()
        if not command or command in QUIT_COMMANDS:
            return None
        if command in HINT_COMMANDS:
            render_views([Text("Hint", game.hint(messages))])
            continue
        try:
            return game.parse_terminal_input(text)
        except InputError as error:
            print_error(str(error))


def _read_turn(is_multiline: bool) -> str:
    """Return the text of one turn from stdin, which is empty only at the end of input."""
    lines: list[str] = []
    is_in_code_fence = False
    with suppress(EOFError):
        while True:
            line = _read_line("... " if lines else ">>> ").removeprefix("\ufeff").rstrip()
            if not line and not is_in_code_fence:
                if lines:
                    break
                continue
            lines.append(line)
            is_in_code_fence ^= line.count("```") % 2 == 1  # code may contain blank lines
            if not is_multiline or lines[0].strip().lower() in HINT_COMMANDS + QUIT_COMMANDS:
                break
    text = "\n".join(lines)
    if text and not sys.stdin.isatty():
        render_views([Text("You", text)])
    return text


def _read_line(prompt: str) -> str:
    if not sys.stdin.isatty():
        return input()
    try:
        return input(prompt)
    except (EOFError, KeyboardInterrupt):
        print()  # Ctrl-C and Ctrl-D do not echo a newline
        raise


def _create_score_views(score: Score) -> list[View]:
    rows = [
        [name, f"{value:.4g}", f"{score.weights[name]:g}" if name in score.weights else ""]
        for name, value in score.metrics.items()
    ]
    return [
        Table("Score", ["metric", "value", "weight"], rows),
        Text("", f"Reward {score.reward:g}: {score.outcome}."),
    ]
