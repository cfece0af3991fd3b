"""The games as Inspect tasks. Inspect prefixes each task's name with this module's name."""

from collections.abc import Sequence
from typing import Any

from inspect_ai import Task, model, scorer, solver, task
from inspect_ai.dataset import Sample
from inspect_ai.tool import Tool, ToolDef, ToolInfo
from inspect_ai.util import registry_create

import engine
from engine.evaluation.client.error_parsing import is_context_overflow
from engine.messages import Message
from puzzle_harness.common import call_game_method, convert_message, iterate_tasks

MAX_MESSAGES_WITH_TOOLS = 1000
"""A call to an extra tool is not a move, so the game's own turn limit does not bound it."""


async def _call_game_method(name: str, state: solver.TaskState, *arguments: Any) -> Any:
    metadata = state.metadata
    return await call_game_method(metadata["game"], metadata["puzzle"], name, *arguments)


async def _generate_reply(state: solver.TaskState, tools: list[Any]) -> model.ModelOutput | None:
    """Return the model's output for `state`, or None on a context overflow after the first turn."""
    is_first_turn = all(message.role != "assistant" for message in state.messages)
    try:
        output = await model.get_model().generate(state.messages, tools)
    except RuntimeError as error:
        status = getattr(error.__cause__, "status_code", None)
        if is_first_turn or not is_context_overflow(status, str(error.__cause__)):
            raise
        return None
    token_count = output.usage and output.usage.output_tokens  # none for a rejected prompt
    is_overflow = output.stop_reason == "model_length" and not token_count
    if is_overflow and not is_first_turn:
        return None
    is_empty = not any([output.message.content, output.message.tool_calls, token_count])
    if is_overflow or is_empty or output.stop_reason in ("content_filter", "unknown"):
        raise RuntimeError(f"the reply is empty or unfinished: stop_reason {output.stop_reason!r}")
    return output


@solver.solver
def play_game() -> solver.Solver:
    """Play one episode. Calls to `state.tools` are executed and are not shown to the game."""

    async def solve(state: solver.TaskState, generate: solver.Generate) -> solver.TaskState:
        definitions = await _call_game_method("get_tools", state)
        game_tools = [ToolInfo(**definition["function"]) for definition in definitions]
        extra_names = {ToolDef(tool).name for tool in state.tools}
        transcript: list[Message] = await _call_game_method("prompt", state)
        while output := await _generate_reply(state, [*game_tools, *state.tools]):
            state.output, reply = output, output.message
            state.messages.append(reply)
            calls = {call.id: call for call in reply.tool_calls or ()}
            extra_calls = [call for call in calls.values() if call.function in extra_names]
            if extra_calls:
                request = reply.model_copy(update={"tool_calls": extra_calls})
                state.messages.extend((await model.execute_tools([request], state.tools)).messages)
            game_calls = [
                {"id": call.id, "name": call.function, "arguments": call.arguments}
                for call in calls.values()
                if call.function not in extra_names
            ]
            if extra_calls and not game_calls:
                continue
            parts = [part for part in reply.content_list if part.type in ("text", "reasoning")]
            move = {"role": "assistant", "content": parts, "tool_calls": game_calls}
            is_truncated = output.stop_reason in ("max_tokens", "model_length")
            transcript.append(convert_message(move, "length" if is_truncated else "stop"))
            state.store.set("transcript", list(transcript))
            if not (feedback := await _call_game_method("respond", state, transcript)):
                break
            transcript += feedback
            for message in await model.messages_from_openai(feedback):
                if isinstance(message, model.ChatMessageTool):  # Google's API requires the name
                    message.function = calls[message.tool_call_id or ""].function
                state.messages.append(message)
        return state

    return solve


@scorer.scorer(metrics={"*": [scorer.mean(), scorer.stderr()]})
def grade_episode() -> scorer.Scorer:
    """Score the moves that `play_game` stored."""

    async def score(state: solver.TaskState, target: scorer.Target) -> scorer.Score:
        result = await _call_game_method("score", state, state.store.get("transcript", []))
        value = {"reward": result.reward, "solved": float(result.solved)}
        return scorer.Score(value=value, explanation=result.outcome, metadata=result.metrics)

    return score


def _register_task(game_id: str) -> None:
    @task(name=game_id.replace("-", "_"))
    def create_task(ladder: bool = False, tools: str | Sequence[Any] = (), **settings: Any) -> Task:
        game = engine.load(game_id, **settings)
        samples = [
            Sample(
                id=puzzle.id,
                input=game.prompt(puzzle),
                metadata={**puzzle.facets, "game": game_id, "puzzle": puzzle.to_json()},
            )
            for puzzle in iterate_tasks(game, ladder)
        ]
        extra_tools: list[Tool] = [
            registry_create("tool", tool) if isinstance(tool, str) else tool
            for tool in ([tools] if isinstance(tools, str) else tools)
        ]
        return Task(
            samples,
            solver=[solver.use_tools(extra_tools), play_game()],
            scorer=grade_episode(),
            message_limit=MAX_MESSAGES_WITH_TOOLS if extra_tools else None,
            version=engine.__version__,
        )


for _game_id in engine.IDS:
    _register_task(_game_id)
