"""A game as a `MultiTurnEnv`, for `load_environment` under verifiers 0.1.9 to 0.3."""

from typing import Any

import openai
import verifiers
from datasets import Dataset

from engine.errors import InputError
from engine.evaluation.client.error_parsing import is_context_overflow, is_empty_reply
from engine.evaluation.client.redaction import Redactor
from engine.game import AnyGame
from engine.messages import get_finish_reason, to_assistant_message
from puzzle_harness.common import call_game_method, iterate_tasks

vf: Any = verifiers  # the version that mypy checks has none of these names


class LegacyEnv(vf.MultiTurnEnv):  # type: ignore[misc]
    def __init__(self, game: AnyGame, ladder: bool) -> None:
        self.game = game
        tasks = list(iterate_tasks(game, ladder))
        rows = [{"prompt": game.prompt(task), "info": {"puzzle": task.to_json()}} for task in tasks]
        dataset = Dataset.from_list(rows)
        metric_names = [*game.score(tasks[0], game.prompt(tasks[0])).metrics, "solved"]
        names = ["episode_reward", *metric_names, "token_cost", "failed"]
        functions = [self._create_metric_function(name) for name in names]
        rubric = vf.Rubric(funcs=functions, weights=[1.0] + [0.0] * (len(names) - 1))
        tools = {"oai_tools": game.tools or None}
        if hasattr(vf, "Tool"):
            tools = {"tool_defs": [tool["function"] for tool in game.tools] or None}
        super().__init__(dataset=dataset, eval_dataset=dataset, rubric=rubric, **tools)

    async def get_model_response(self, state: Any, *arguments: Any, **options: Any) -> Any:
        try:
            response = await super().get_model_response(state, *arguments, **options)
            reply = to_assistant_message(response)
        except (vf.Error, openai.OpenAIError, InputError) as error:
            cause, client = error.__cause__ or error, state["client"]
            key = getattr(getattr(client, "client", client), "api_key", None) or ""
            text = Redactor([key]).redact(str(cause))
            is_overflow = isinstance(error, vf.OverlongPromptError) or is_context_overflow(
                getattr(cause, "status_code", None), text
            )
            is_scored = is_overflow and state["trajectory"]
            raise (vf.OverlongPromptError if is_scored else vf.ModelError)(text) from None
        is_empty = is_empty_reply(reply, response.usage and response.usage.completion_tokens)
        if (reason := get_finish_reason(reply)) is None or reason.is_failure or is_empty:
            raise vf.ModelError(f"the reply is empty or unfinished; its finish_reason is {reason}")
        # verifiers' own messages lack the finish reason and, in 0.1.9, the reasoning.
        state.setdefault("puzzle_messages", list(state["prompt"])).append(reply)
        return response

    async def env_response(self, messages: Any, state: Any, **options: Any) -> Any:
        feedback = await self._call_game_method("respond", state)
        state["puzzle_messages"] += feedback
        state["final_env_response"] = None if feedback else []
        return feedback

    async def _call_game_method(self, name: str, state: Any) -> Any:
        # A trainer that generates the completion itself calls the rubric without a rollout.
        messages = state.get("puzzle_messages") or [*state["prompt"], *state["completion"]]
        return await call_game_method(self.game.id, state["info"]["puzzle"], name, messages)

    def _create_metric_function(self, name: str) -> Any:
        async def get_metric(state: Any) -> float:
            if state.get("error") is not None or state.get("timed_out"):
                return float(name == "failed")
            if "puzzle_metrics" not in state:
                score = await self._call_game_method("score", state)
                steps = state.get("trajectory") or ()
                usages = filter(None, (step["response"].usage for step in steps))
                state["outcome"] = score.outcome
                state["puzzle_metrics"] = score.metrics | {
                    "episode_reward": score.reward,
                    "solved": score.solved,
                    "token_cost": sum(usage.total_tokens for usage in usages),
                }
            return float(state["puzzle_metrics"].get(name, 0))

        get_metric.__name__ = name
        return get_metric
