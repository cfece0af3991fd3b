"""Replays the assistant's moves under the rules. It uses no solution, so it can reveal none."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from engine.csp.grading.step_log import StepLog
from engine.csp.model.puzzle import Puzzle
from engine.csp.reply_parser.grid import Claims
from engine.csp.reply_parser.reply import (
    MAX_DEDUCTION_CHARS,
    Reply,
    extract_reply_text,
    parse_reply,
)
from engine.csp.reply_parser.steps import Statement
from engine.csp.settings import EpisodeRules
from engine.messages import Message, assistant_messages, is_move
from engine.replies import SourceText


class StepSource(NamedTuple):
    """The location of a statement: its line is `content[start:end]` of an assistant message."""

    turn: int
    """The index of the message among all assistant messages, including those that are no move."""
    start: int
    end: int
    statement: Statement


@dataclass
class LogicEpisode:
    record: StepLog
    replies: list[Reply] = field(default_factory=list)
    questions: dict[int, tuple[int, int]] = field(default_factory=dict)
    """The questions that were answered, by turn."""
    answer: Claims | None = None
    is_over: bool = False
    turns_read: int = 0
    """The number of turns whose deductions were parsed: all, unless they exceeded a limit."""
    message_indices: list[int] = field(default_factory=list)
    """The index of each of `replies` among the assistant messages."""

    @property
    def turns(self) -> int:
        return len(self.replies)

    @property
    def step_sources(self) -> list[StepSource]:
        """The location of each statement that was added to `record`, in order."""
        replies = zip(self.message_indices, self.replies[: self.turns_read], strict=False)
        return [
            StepSource(index, *reply.deductions_source.get_source_span(*span), statement)
            for index, reply in replies
            for statement, span in zip(
                reply.deductions.statements, reply.deductions.spans, strict=True
            )
        ]


def replay_episode(
    puzzle: Puzzle, rules: EpisodeRules, messages: Sequence[Message], prompt: Sequence[Message] = ()
) -> LogicEpisode:
    """Replay `messages`, ignoring any echo of `prompt`. The result is cached: do not modify it."""
    moves = (pair for pair in enumerate(assistant_messages(messages)) if is_move(pair[1]))
    sources = tuple(
        (message_index, extract_reply_text(puzzle, message, prompt, turn_index))
        for turn_index, (message_index, message) in enumerate(islice(moves, rules.max_turns))
    )
    return _replay_sources(puzzle, rules, sources)


@lru_cache(maxsize=16)  # the feedback and the partial reward replay the same conversation
def _replay_sources(
    puzzle: Puzzle, rules: EpisodeRules, sources: tuple[tuple[int, SourceText], ...]
) -> LogicEpisode:
    episode, parsed_chars = LogicEpisode(StepLog(puzzle.person_count)), 0
    for turn, (message_index, source) in enumerate(sources, 1):
        reply = parse_reply(puzzle, source)
        episode.replies.append(reply)
        episode.message_indices.append(message_index)
        is_over_limit = parsed_chars >= MAX_DEDUCTION_CHARS or episode.record.is_full
        if not (is_over_limit or rules.answer_only):
            episode.turns_read = turn
            parsed_chars += len(reply.deductions_source.text)
            for statement in reply.deductions.statements:
                episode.record.add(statement, turn)
        if turn >= rules.min_turns and reply.answer:
            episode.answer = reply.answer
        if episode.answer or turn == rules.max_turns:
            episode.is_over = True
            break
        if len(episode.questions) < rules.max_questions and reply.question:
            episode.questions[turn] = reply.question
    return episode
