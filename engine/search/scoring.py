"""An episode's reward, its posterior metrics, and the classification of its failure."""

from collections.abc import Sequence
from dataclasses import dataclass

from engine.game import Score
from engine.messages import Message
from engine.search.episode.replay import EpisodeReplay, replay_episode
from engine.search.episode.reward_decomposition import RewardDecomposition, decompose_reward
from engine.search.rules import Guess
from engine.search.task import FogTask

MAJOR_REGRET_FRACTION = 0.05
"""The regret threshold, as a fraction of `correct_reward`.

Above it, a wrong guess is attributed to the policy.
"""
_MIN_CONFIDENT_PROBABILITY = 0.5


@dataclass(frozen=True)
class EpisodeAnalysis:
    episode: EpisodeReplay
    decomposition: RewardDecomposition
    guess: Guess | None
    guess_probability: float
    """The posterior probability of the guess."""
    best_probability: float
    stopping_regret: float
    """The regret of ending the episode in its final state, assuming the best guess."""
    guessing_regret: float
    """The regret of the guess, or of its absence, relative to the best guess."""

    @property
    def regret(self) -> float:
        return self.decomposition.regret + self.stopping_regret + self.guessing_regret


def analyze_episode(task: FogTask, episode: EpisodeReplay) -> EpisodeAnalysis:
    decomposition, correct_reward = decompose_reward(task, episode), task.rules.correct_reward
    guess = episode.final.guess
    guess_probability = decomposition.posterior.probability(*guess) if guess else 0.0
    best_probability = decomposition.posterior.best()[1]
    regrets = (
        decomposition.state_value - correct_reward * best_probability,
        correct_reward * (best_probability - guess_probability),
    )
    return EpisodeAnalysis(
        episode, decomposition, guess, guess_probability, best_probability, *regrets
    )


def score_episode(task: FogTask, analysis: EpisodeAnalysis) -> Score:
    hit, sample_count = analysis.guess == task.target, analysis.episode.sample_count
    correct_reward, scale = task.rules.correct_reward, task.reward_scale
    expected = correct_reward * analysis.guess_probability - sample_count
    metrics = {
        "correct_answer": float(hit),
        "pings_number": float(sample_count),
        "guess_probability": analysis.guess_probability,
        "best_probability": analysis.best_probability,
        "expected_reward": expected,
        "luck_free_reward": expected
        - sum(call.control_variate for call in analysis.decomposition.attributions),
        "regret": analysis.regret,
        "no_answer": float(analysis.guess is None),
        "over_budget": float(analysis.episode.ending == "over budget"),
        "invalid_calls": float(analysis.episode.invalid_call_count),
        "tool_call_as_text": float(analysis.episode.final.call_as_text),
    }
    weights = {
        "realized": {"correct_answer": correct_reward * scale, "pings_number": -scale},
        "expected": {"expected_reward": scale},
        "regret": {"luck_free_reward": scale},
    }
    return Score(
        metrics, weights[task.reward], hit, "solved" if hit else _classify_failure(task, analysis)
    )


def get_partial_reward(task: FogTask, messages: Sequence[Message]) -> float:
    """Return the reward accrued in `messages`.

    It excludes the optimal baseline until the episode ends.
    """
    episode = replay_episode(task, messages)
    if episode.ending or not episode.calls:
        return score_episode(task, analyze_episode(task, episode)).reward
    if task.reward != "regret":
        return -episode.sample_count * task.reward_scale
    return -decompose_reward(task, episode, should_cache=True).regret * task.reward_scale


def _classify_failure(task: FogTask, analysis: EpisodeAnalysis) -> str:
    if analysis.guess is None:
        if analysis.episode.final.call_as_text:
            return "tool call as text"
        ending = analysis.episode.ending
        return "no answer" if ending is None or ending == "replied" else ending
    if analysis.guess_probability < analysis.best_probability:
        return "suboptimal guess missed"
    major_regret = MAJOR_REGRET_FRACTION * task.rules.correct_reward
    if (
        analysis.stopping_regret > major_regret
        and analysis.episode.sample_count < task.rules.max_pings
    ):
        return "guessed too soon"
    if analysis.guess_probability < _MIN_CONFIDENT_PROBABILITY and analysis.regret > major_regret:
        return "samples wasted"
    return "best guess missed"
