"""The episode loop for verifiers 0.4 and later, which runs in the calling process."""

import logging
import os
import ssl
from functools import cache
from typing import Any

import openai
import verifiers.v1 as vf
from pydantic import Field

import engine
from engine.evaluation.client.error_parsing import is_context_overflow, is_empty_reply
from engine.evaluation.client.redaction import Redactor
from engine.messages import normalize_messages, system, user
from puzzle_harness.taskset import PLAYED_KEY, AnyTrace, PuzzleData, get_messages

_SSL_CONTEXT = ssl.create_default_context()  # costs more than an episode, so it is shared


class PuzzleHarnessConfig(vf.HarnessConfig):
    id: str = "puzzle-harness"
    max_tokens: int | None = Field(None, ge=1)
    """The token limit of each reply."""
    retries: int = Field(5, ge=0)
    """The number of retries after a server error, a rate limit or a connection error."""


class PuzzleHarness(vf.Harness[PuzzleHarnessConfig]):
    APPENDS_SYSTEM_PROMPT = True
    EXECUTES_CODE = NEEDS_CONTAINER = False

    async def launch(
        self,
        ctx: vf.ModelContext,
        trace: AnyTrace,
        runtime: vf.Runtime,
        endpoint: str,
        secret: str,
        mcp_urls: dict[str, str],
        data: Any,
    ) -> vf.ProgramResult:
        trace.info[PLAYED_KEY] = True
        _install_redactor(_get_keys(ctx.client))
        # `endpoint` is verifiers' relay, which records the trace and enforces the timeouts.
        http_client = openai.DefaultAsyncHttpxClient(verify=_SSL_CONTEXT, trust_env=False)
        options: Any = {"base_url": endpoint, "timeout": None, "max_retries": self.config.retries}
        async with openai.AsyncOpenAI(api_key=secret, http_client=http_client, **options) as relay:
            try:
                await self._play_episode(relay, ctx.model, trace, data)
            except openai.APIStatusError as error:
                if not (trace.num_turns and is_context_overflow(error.status_code, error.message)):
                    raise vf.ProviderError(error.message, status_code=error.status_code) from None
                trace.stop("prompt_too_long")
        return vf.ProgramResult(exit_code=0, stdout="", stderr="")

    async def _play_episode(
        self, relay: openai.AsyncOpenAI, model: str, trace: AnyTrace, data: PuzzleData
    ) -> None:
        messages: list[Any] = [system(data.system_prompt)] if data.system_prompt else []
        messages += normalize_messages(
            [user(data.prompt)] if isinstance(data.prompt, str) else data.prompt
        )
        body: dict[str, Any] = {"model": model, "messages": messages}
        if tools := await data.call_game("get_tools"):
            body["tools"] = tools
        while True:
            reply = (await self._request_completion(relay, body))["choices"][0]["message"]
            call, transcript = trace.calls[-1], get_messages(trace)
            token_count = call.usage.completion_tokens if call.usage else 0
            if call.finish_reason is None or is_empty_reply(transcript[-1], token_count):
                raise vf.ProviderError("the reply is empty, or has no valid finish_reason")
            # Reasoning goes back verbatim or the trace would branch. Strict servers reject nulls.
            reply = {key: value for key, value in reply.items() if value not in (None, [])}
            messages.append({"content": None if "tool_calls" in reply else ""} | reply)
            if not (feedback := await data.call_game("respond", transcript)):
                return
            messages += feedback

    async def _request_completion(self, relay: openai.AsyncOpenAI, body: dict[str, Any]) -> Any:
        """Request a completion, without `max_tokens` if it exceeds the remaining context."""
        if self.config.max_tokens is not None:
            try:
                limited_body = body | {"max_tokens": self.config.max_tokens}
                return await relay.post("/chat/completions", body=limited_body, cast_to=object)
            except openai.APIStatusError as error:
                if not is_context_overflow(error.status_code, error.message):
                    raise
        return await relay.post("/chat/completions", body=body, cast_to=object)


class PuzzleEnvConfig(vf.SingleAgentEnvConfig):
    # Validation would look up the harness in this module, which is still being imported.
    agent: vf.AgentConfig = vf.AgentConfig.model_construct(
        harness=PuzzleHarnessConfig(), runtime=vf.SubprocessConfig()
    )


class PuzzleEnv(vf.SingleAgentEnv, vf.Env[PuzzleEnvConfig]):
    async def finalize(self, task: vf.Task[Any], episode: vf.Episode[Any, Any, Any]) -> None:
        for trace in episode.traces:
            trace.info["puzzle_engine_version"] = engine.__version__
            if trace.ok and trace.is_timeout:  # verifiers would count it as the model's result
                trace.rewards.clear()
                trace.record_error(vf.TaskError(f"the episode timed out ({trace.stop_condition})"))
            if trace.agent.config.client is not None:
                _redact_trace(trace, trace.agent.config.client)


def _get_keys(client: vf.BaseClientConfig) -> tuple[str, ...]:
    variables = (client.api_key_var, *getattr(client, "headers_from_env", {}).values())
    return tuple(os.environ.get(variable, "").strip() for variable in variables)


@cache
def _install_redactor(keys: tuple[str, ...]) -> Redactor:
    """Create a redactor for `keys`, and add it as a filter to each of verifiers' loggers."""
    redactor = Redactor(keys)

    def redact_record(record: logging.LogRecord) -> bool:
        record.msg, record.args = redactor.redact(record.getMessage()), ()
        return True

    for name in list(logging.root.manager.loggerDict):
        if name.startswith("verifiers"):
            logging.getLogger(name).addFilter(redact_record)
    return redactor


def _redact_trace(trace: AnyTrace, client: vf.BaseClientConfig) -> None:
    """Redact the key from `trace`, and set `key_hidden` if no copy of `trace` can contain it."""
    redactor = _install_redactor(keys := _get_keys(client))
    # An env server streams calls and nodes to its trainer before this hook can redact them.
    streamed_text = "".join(item.model_dump_json() for item in trace.calls if item.error)
    streamed_text += "".join(node.message.model_dump_json() for node in trace.nodes)
    is_key_known = keys[0] or client.api_key_var != "PRIME_API_KEY"  # else read from a file
    if is_key_known and redactor.redact_reply(streamed_text) == streamed_text:
        trace.info["key_hidden"] = True
    for error in filter(None, (*trace.errors, *(call.error for call in trace.calls))):
        error.message = redactor.redact(error.message)
        error.traceback = error.traceback and redactor.redact(error.traceback)
    for node in trace.nodes:
        texts = {name: value for name, value in node.message if isinstance(value, str)}
        update = {name: redactor.redact_reply(text) for name, text in texts.items()}
        node.message = node.message.model_copy(update=update)
