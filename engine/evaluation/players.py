"""Local players: a game's built-in ones, and functions of the user's."""

import json
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any

from engine.errors import InputError
from engine.evaluation.errors import ErrorCode, RequestError
from engine.evaluation.policy import Completion
from engine.game import AnyGame, Player, TextPlayer
from engine.io.user_code import describe_exception, import_function
from engine.messages import Message, to_assistant_message


def load_player(game: AnyGame, name: str) -> Player:
    """Return the built-in player `name`, or import a user's `module:function`.

    Raises:
        InputError: If there is no such player.
    """
    if name in game.players:
        return game.players[name]
    if ":" not in name:
        raise InputError(
            f"--player: unknown player {name!r}; "
            f"choose from {', '.join(game.players)}, or give your own as module:function"
        )
    return wrap_user_player(import_function(name), name)


def get_function_name(function: TextPlayer) -> str:
    """Return the name of `function` as `module:function`, the format of `--player`."""
    named = function if hasattr(function, "__qualname__") else type(function)
    return f"{named.__module__}:{named.__qualname__}"


def wrap_user_player(function: TextPlayer, name: str) -> Player:
    """Return a player that raises `RequestError` where `function` fails, and prints to stderr."""

    def play_turn(messages: Sequence[Message]) -> Message:
        try:
            with redirect_stdout(sys.stderr):
                reply = function([dict(message) for message in messages])
        except (Exception, SystemExit) as error:
            raise _create_error(name, f"raised {describe_exception(error)}") from None
        try:
            message: Message = json.loads(json.dumps(to_assistant_message(reply)))
        except InputError:
            raise _create_error(
                name,
                f"returned {type(reply).__name__}, not an assistant message; "
                "return game.say(action), or the text of the reply",
            ) from None
        except (TypeError, ValueError) as error:
            raise _create_error(name, f"returned a message that is not JSON: {error}") from None
        return message

    return play_turn


def _create_error(player_name: str, description: str) -> RequestError:
    return RequestError(ErrorCode.PLAYER, f"your player {player_name} {description}")


class PlayerConversation:
    """A local player as a `Conversation`. It uses no tokens and never times out."""

    timeout_count = 0

    def __init__(self, player: Player) -> None:
        self._player = player

    async def complete(
        self, messages: Sequence[Message], tools: Sequence[dict[str, Any]], max_tokens: int | None
    ) -> Completion:
        message = self._player(messages)
        default_reason = "tool_calls" if message.get("tool_calls") else "stop"
        finish_reason = message.get("finish_reason") or default_reason
        return Completion(message | {"finish_reason": finish_reason})
