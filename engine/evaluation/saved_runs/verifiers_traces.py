"""Reading the runs that verifiers 0.4 and 0.5 save, which include those of 0.1.0 and 0.2.0.

Such a run has a record on each line of `traces.jsonl`, and its options in `configs/resolved`.
"""

import json
import math
import re
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from engine.errors import InputError
from engine.evaluation.client.error_parsing import classify_error, extract_error_message
from engine.evaluation.diagnostics import Diagnostic
from engine.evaluation.errors import ErrorCode
from engine.evaluation.saved_runs.metadata import Design, RunMetadata
from engine.evaluation.saved_runs.storage import read_json_lines, validate_episode
from engine.io.atomic_write import write_atomically
from engine.messages import Message, is_truncated
from engine.metrics.episode_result import EpisodeResult
from engine.registry import get_game_class
from engine.validation import ENCODING, parse_json, prefix_errors, validate_model

Record = dict[str, Any]

TRACES_FILE = "traces.jsonl"

_MALFORMED = (LookupError, TypeError, AttributeError, ValueError, OverflowError)
_TRUNCATING_STOPS = (
    *("prompt_too_long", "max_turns"),
    *("max_input_tokens", "max_output_tokens", "max_total_tokens"),
)
_LOCAL_ERROR_TYPES = ("TaskError", "EnvError", "SandboxError", "OSError", "TimeoutError")
"""The error types that never quote a provider, and so cannot contain its API key."""
_UPSTREAM_ERROR = re.compile(r"upstream (\d{3}): (.*)", re.DOTALL)
_DIAGNOSTICS_OF_0_2 = {
    "had every reply in": Diagnostic.REASONING_ONLY,
    "seem to have outgrown": Diagnostic.PROMPT_TRUNCATED,
}
"""The prefixes of the diagnostic sentences that version 0.2.0 stored."""
_GENERIC_TASKSET = "puzzle-game"
_BUILT_IN_PREFIX, _PLAYER_KEY_VARIABLE = "built-in:", "PUZZLES_NO_API_KEY"
"""The values by which versions 0.1.0 and 0.2.0 marked a local player."""
_TAIL_LINE_COUNT = 16


def read_metadata(directory: Path) -> RunMetadata:
    """Return the metadata of the run in `directory`, from its config and its newest trace."""
    config_paths = sorted(directory.glob("configs/resolved/*.json"))
    if not config_paths:
        raise InputError(f"{directory}: not a saved run: {TRACES_FILE} needs configs/resolved")
    with prefix_errors(str(config_paths[0])):
        config = parse_json(config_paths[0].read_text(ENCODING, errors="replace"))
        try:
            fields = _parse_config(config)
        except InputError:
            raise
        except _MALFORMED:
            raise InputError("it names no puzzle environment") from None
        with suppress(*_MALFORMED):
            fields |= _parse_agent(_find_newest_trace(directory))
        metadata = validate_model(RunMetadata, fields)
    if metadata.planned:
        return metadata
    return metadata.model_copy(update={"planned": _count_planned_episodes(config, metadata)})


def _parse_config(config: Record) -> Record:
    taskset = config.get("taskset") or config["env"]["taskset"]  # a replay, or an evaluation
    is_generic = taskset["id"].replace("_", "-") == _GENERIC_TASKSET
    game_class = get_game_class(taskset["game"] if is_generic else taskset["id"])
    given = taskset["settings"] if is_generic else taskset
    names = game_class.settings_type.model_fields
    return {
        "version": "0.1.0",  # later versions mark their traces
        "env": game_class.id,
        "player": str(config.get("model", "unknown")),
        "settings": {name: given[name] for name in names if name in given},
        "rollouts": max(1, config.get("num_rollouts", 1)),
        "design": Design.ADAPTIVE if taskset.get("ladder") else Design.FIXED,
    }


def _find_newest_trace(directory: Path) -> Record:
    with (directory / TRACES_FILE).open("rb") as file:
        lines = deque(filter(bytes.strip, file), maxlen=_TAIL_LINE_COUNT)
    for line in reversed(lines):
        with suppress(RecursionError, *_MALFORMED):
            trace: Record = json.loads(line.decode(ENCODING))["traces"][-1]
            return trace
    return {}


def _parse_agent(trace: Record) -> Record:
    """Return the metadata that `trace` records, and that a replay's config lacks."""
    agent, info = trace["agent"]["config"], trace["info"]
    name, kind = str(agent["model"]), "model"
    if agent["client"]["api_key_var"] == _PLAYER_KEY_VARIABLE and ":" in name:
        kind = "built-in player" if name.startswith(_BUILT_IN_PREFIX) else "own player"
        name = name.removeprefix(_BUILT_IN_PREFIX)
    sampling = [("max_tokens", agent["harness"].get("max_tokens")), *agent["sampling"].items()]
    planned = info.get("planned_episodes")
    return {
        "player": name,
        "kind": kind,
        "planned": planned if isinstance(planned, int) and planned > 0 else None,
        "sampling": {key: value for key, value in sampling if value is not None},
        "version": str(info.get("puzzle_engine_version", "0.1.0")),
    }


def _count_planned_episodes(config: Record, metadata: RunMetadata) -> int | None:
    """Return the planned episode count, or None if `config` filters or skips tasks."""
    with suppress(*_MALFORMED):
        select = config["select"]
        filters = (*select["include"].values(), *select["exclude"].values())
        if select["skip"] or any(any(f.values()) if isinstance(f, dict) else f for f in filters):
            return None
        limit: int = select["limit"] or 0
        if metadata.settings.get("problems_file") is None:
            game = metadata.load_game()
            limit = game.cap_task_count(limit or game.size)
        return limit * metadata.rollouts or None
    return None


def read_episodes(directory: Path) -> Iterator[EpisodeResult]:
    """Yield the episodes in `directory` in file order, without level, variant or baselines."""
    path = directory / TRACES_FILE
    rollout_counts: Counter[int] = Counter()
    for line_number, record in read_json_lines(path):
        try:
            data = record["task"]["data"]
            identity = {"index": data["idx"], "rollout": rollout_counts[data["idx"]]}
            episode = validate_episode(_parse_record(record) | identity | {"task": data["puzzle"]})
        except _MALFORMED:
            raise InputError(
                f"{path}, line {line_number}: expected the trace of a puzzle environment, with "
                "task.data.idx and task.data.puzzle"
            ) from None
        rollout_counts[data["idx"]] += 1
        yield episode


def _parse_record(record: Record) -> Record:
    trace = record["traces"][-1] if record["traces"] else {}
    info, calls = trace.get("info", {}), trace.get("calls", [])
    messages = _extract_messages(trace.get("nodes", []), calls)
    call_codes = [_classify_stored_error(call["error"]) for call in calls if call.get("error")]
    fields = {
        "messages": messages,
        "tokens": _sum_tokens(calls),
        "timed_out": ErrorCode.TIMEOUT in call_codes,
    }
    if not (record["ok"] and trace["ok"] and "outcome" in info):
        if not (errors := trace.get("errors") or record.get("errors")):
            return fields | {"error_code": "unknown", "error_message": "it was never scored"}
        code = _classify_stored_error(errors[-1])
        return fields | {
            "error_code": code.value,
            "error_message": _describe_error(errors[-1], bool(info.get("key_hidden"))),
            "timed_out": ErrorCode.TIMEOUT in (code, *call_codes),
        }
    rewards, metrics = trace["rewards"], dict(trace["metrics"])
    solved = bool(metrics.pop("solved"))
    metrics.pop("token_cost", None)
    diagnostics = _parse_diagnostics([*info.get("symptoms", ()), *info.get("diagnostics", ())])
    return fields | {
        "reward": math.fsum(part["score"] * part["weight"] for part in rewards.values()),
        "solved": solved,
        "outcome": info["outcome"],
        "metrics": {name: part["score"] for name, part in rewards.items()} | metrics,
        "truncated": trace.get("stop_condition") in _TRUNCATING_STOPS
        or any(map(is_truncated, messages))
        or any(diagnostic.is_truncation for diagnostic in diagnostics),
        "diagnostics": [diagnostic.value for diagnostic in diagnostics],
    }


def _parse_diagnostics(texts: list[str]) -> list[Diagnostic]:
    prefixes = _DIAGNOSTICS_OF_0_2 | {diagnostic.value: diagnostic for diagnostic in Diagnostic}
    return [
        found for text in texts for prefix, found in prefixes.items() if text.startswith(prefix)
    ]


def _classify_stored_error(error: Record) -> ErrorCode:
    status = error.get("status_code")
    return classify_error(status, error["message"]) if status else ErrorCode.UNKNOWN


def _describe_error(error: Record, is_redacted: bool) -> str:
    if not (is_redacted or error.get("type") in _LOCAL_ERROR_TYPES):
        return _describe_without_text(error)
    if upstream := _UPSTREAM_ERROR.fullmatch(error["message"]):
        return f"HTTP {upstream[1]}: {extract_error_message(upstream[2])}"
    return extract_error_message(error["message"])


def _describe_without_text(error: Record) -> str:
    status = error.get("status_code")
    failure = f"HTTP {status}" if isinstance(status, int) else "a request failed"
    return f"{failure} (the provider's message is not shown, since it may quote the key)"


def _sum_tokens(calls: list[Record]) -> dict[str, int]:
    totals: Counter[str] = Counter()
    for usage in filter(None, (call.get("usage") for call in calls)):
        # verifiers counts the cached part of a prompt separately.
        totals["prompt_tokens"] += usage["prompt_tokens"] + (usage.get("cached_input_tokens") or 0)
        totals["completion_tokens"] += usage["completion_tokens"]
        if usage.get("reasoning_tokens") is not None:
            totals["reasoning_tokens"] += usage["reasoning_tokens"]
    return dict(totals)


def _extract_messages(nodes: list[Record], calls: list[Record]) -> list[Message]:
    """Return the messages on the path from the root of the tree `nodes` to its newest node."""
    finish_reasons = {call.get("node"): call.get("finish_reason") for call in calls}
    messages: list[Message] = []
    index = len(nodes) - 1 if nodes else None
    while index is not None and len(messages) < len(nodes):
        messages.append(_convert_message(nodes[index]["message"], finish_reasons.get(index)))
        index = nodes[index].get("parent")
    return messages[::-1]


def _convert_message(stored: Record, finish_reason: str | None) -> Message:
    message = {"role": stored["role"], "content": stored.get("content", "")}
    message |= {key: stored[key] for key in ("reasoning_content", "tool_call_id") if key in stored}
    if calls := stored.get("tool_calls"):
        message["tool_calls"] = [
            {
                "id": call["id"],
                "type": "function",
                "function": {"name": call["name"], "arguments": call["arguments"]},
            }
            for call in calls
        ]
    if finish_reason is not None:
        message["finish_reason"] = finish_reason
    return message


def remove_unredacted_errors(directory: Path) -> None:
    """Rewrite the traces in `directory` without any provider's message that may hold a key."""
    path = directory / TRACES_FILE
    with write_atomically(path) as file:
        for _, record in read_json_lines(path):
            traces = [trace for trace in record["traces"] if not trace["info"].get("key_hidden")]
            errors = [call.get("error") for trace in traces for call in trace.get("calls", ())]
            for holder in (record, *traces) if traces else ():
                errors += holder.get("errors") or ()
            for error in filter(None, errors):
                error.update(message=_describe_without_text(error), traceback=None)
            file.write(json.dumps(record, separators=(",", ":")).encode() + b"\n")
