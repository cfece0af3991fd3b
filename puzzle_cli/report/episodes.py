"""The episodes that the page embeds, and the URL fragments that filter them."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from typing import TypeVar
from urllib.parse import urlencode

from engine.evaluation.episode import TokenLimits
from engine.messages import Message, get_content_text, get_tool_calls
from engine.metrics.episode_result import EpisodeResult
from engine.views import View
from puzzle_cli.report.runs import ReportRun, compute_digest
from puzzle_cli.report.sections import GameSection

T = TypeVar("T")

MAX_DISPLAYED_TURNS = 80


@dataclass(frozen=True)
class Turn:
    role: str
    text: str
    reasoning: str = ""
    tool_calls: tuple[str, ...] = ()
    number: int | None = None
    """The reply's number among the assistant's, from 1, as reviews count them."""


@dataclass(frozen=True)
class EmbeddedEpisode:
    run: ReportRun
    result: EpisodeResult
    filter_values: dict[str, list[str]]
    """For each of the page's filters, the values that match this episode."""

    @property
    def element_id(self) -> str:
        """The HTML id.

        It depends only on the episode and its run, so that a link never opens another episode.
        """
        result = self.result
        return "episode-" + compute_digest(self.run.key, result.key, result.task, result.messages)

    @property
    def is_over_budget(self) -> bool:
        """Whether the last reply exceeded the episode's token budget, and so was not scored."""
        limits = TokenLimits(per_episode=self.run.metadata.max_episode_tokens)
        return self.result.is_scored and limits.is_exceeded(self.result.tokens)

    def build_review(self) -> list[View]:
        if not self.result.is_scored:
            return []
        messages = self.result.messages[: -1 if self.is_over_budget else None]
        return self.run.game.review(self.run.get_task(self.result), messages)

    @property
    def prompt_turns(self) -> list[Turn]:
        return _build_turns(self.result.messages[: self._prompt_length])

    @property
    def played_turns(self) -> list[Turn]:
        return _build_turns(self.result.messages[self._prompt_length :])

    @property
    def _prompt_length(self) -> int:
        roles = [message.get("role") for message in self.result.messages]
        return roles.index("assistant") if "assistant" in roles else len(roles)


@dataclass(frozen=True)
class FilterLink:
    href: str
    match_count: int
    """The number of embedded episodes that pass the filter."""


class EpisodeList:
    """At most `count_per_run` episodes of each run of `section`, with their transcripts."""

    def __init__(self, section: GameSection, count_per_run: int) -> None:
        self._section = section
        episodes = (
            EmbeddedEpisode(run, result, self._get_filter_values(run, result))
            for run in section.runs
            for result in _read_transcripts(run, sample_episodes(run.episodes, count_per_run))
        )
        # Task order makes different runs' attempts at one task adjacent.
        self.episodes = sorted(episodes, key=lambda episode: episode.result.key[:2])
        self.total_count = sum(len(run.episodes) for run in section.runs)

    @property
    def facet_options(self) -> list[str]:
        embedded = {value for one in self.episodes for value in one.filter_values["facet"]}
        bins = self._section.facet_bins
        options = (f"{facet} {name}" for facet in bins for name in bins[facet].values())
        return [option for option in dict.fromkeys(options) if option in embedded]

    @property
    def variant_options(self) -> list[str]:
        """The variants that have horizons of their own."""
        return sorted({result.variant for result in self._section.results if result.variant})

    def build_link(self, run: ReportRun, **filters: str | None) -> FilterLink:
        selected = {name: value for name, value in {"run": run.key, **filters}.items() if value}
        match_count = sum(
            all(value in episode.filter_values[name] for name, value in selected.items())
            for episode in self.episodes
        )
        game_id = self._section.game.id
        fields = {f"{game_id}.{name}": value for name, value in selected.items()}
        fragment = urlencode(fields | {"at": f"{game_id}-episodes"}, errors="replace")
        return FilterLink(f"#{fragment}", match_count)

    def _get_filter_values(self, run: ReportRun, result: EpisodeResult) -> dict[str, list[str]]:
        bins = self._section.get_episode_bins(run, result)
        return {
            "run": [run.key],
            "variant": [result.variant or ""],
            "outcome": [result.outcome],
            "facet": [f"{facet} {name}" for facet, name in bins.items()],
        }


def sample_episodes(episodes: Iterable[EpisodeResult], count: int) -> Iterator[EpisodeResult]:
    """Sample `count` of `episodes` round-robin by outcome, so that rare failures appear.

    Distinct tasks are selected before further rollouts.
    """
    groups: dict[str, dict[object, list[EpisodeResult]]] = defaultdict(lambda: defaultdict(list))
    for episode in episodes:
        groups[episode.outcome][episode.key[:2]].append(episode)
    by_outcome = (_interleave_groups(by_task.values()) for by_task in groups.values())
    return islice(_interleave_groups(by_outcome), count)


def _interleave_groups(groups: Iterable[Iterable[T]]) -> Iterator[T]:
    return filter(None, chain.from_iterable(zip_longest(*groups)))


def _read_transcripts(run: ReportRun, sampled: Iterable[EpisodeResult]) -> list[EpisodeResult]:
    """Read the `sampled` episodes again, this time with their messages."""
    if not (keys := {episode.key: episode.is_scored for episode in sampled}):
        return []
    episodes = run.saved.read_episodes(with_baselines=False)
    matches = {one.key: one for one in episodes if keys.get(one.key) == one.is_scored}
    return [matches[key] for key in sorted(matches)]


def _format_tool_call(call: object) -> str:
    match call:
        case {"function": {"name": name, "arguments": arguments}}:
            return f"{name}({arguments})"
    return json.dumps(call)


def _build_turns(messages: Sequence[Message]) -> list[Turn]:
    turns, reply_count = [], 0
    for message in messages:
        role = str(message.get("role"))
        reply_count += role == "assistant"
        calls = tuple(map(_format_tool_call, get_tool_calls(message)))
        reasoning = str(message.get("reasoning_content") or "")
        number = reply_count if role == "assistant" else None
        turns.append(Turn(role, get_content_text(message), reasoning, calls, number))
    if (excess_count := len(turns) - MAX_DISPLAYED_TURNS) > 0:
        half = MAX_DISPLAYED_TURNS // 2
        turns[half:-half] = [Turn("omitted", f"{excess_count:,} messages")]
    return turns
