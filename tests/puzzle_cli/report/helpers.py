"""Saved runs of simulated models, and parsers for the report's outputs."""

import math
from functools import cache
from html.parser import HTMLParser
from pathlib import Path

import engine
from engine.evaluation.saved_runs.metadata import Design, RunMetadata
from engine.evaluation.saved_runs.storage import write_run
from engine.messages import assistant
from engine.metrics.baselines import LevelBaseline, play_task_baselines
from engine.metrics.episode_result import EpisodeResult
from puzzle_cli.report.leaderboard_builder import build_leaderboards
from puzzle_cli.report.run_labels import assign_labels
from puzzle_cli.report.runs import ReportRun
from tests.support.cli import run_cli

DP, FOG, LOGIC, RASP = (
    *("dynamic-programming", "vf-thick-fog"),
    *("logic-puzzle-solver", "transformerpuzzles"),
)
MARKUP = '"><script>alert(1)</script><img src=x onerror=alert(1)>$\\x$\x1b\uffff'


class ParsedPage(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)
        self.text = " ".join(" ".join(self.texts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)

    def find_all(self, name):
        return [attributes for tag, attributes in self.tags if tag == name]


def save_run(directory, game, model, episodes, **metadata):
    """Save `episodes` in `directory`/ID, and return that path."""
    path = Path(directory) / game.id
    path.parent.mkdir(parents=True, exist_ok=True)
    settings = game.settings.model_dump(mode="json")
    write_run(path, RunMetadata(env=game.id, player=model, settings=settings, **metadata), episodes)
    return path


def create_episode(task, reward, **fields):
    """Return an episode with `reward`, or an error if that is None."""
    fields |= {"task": task.to_json(), "variant": task.variant}
    if reward is None:
        return EpisodeResult(error_code="server_error", error_message="HTTP 500", **fields)
    outcome = "solved" if reward == 1 else "wrong"
    return EpisodeResult(reward=reward, solved=reward == 1, outcome=outcome, **fields)


def save_rewards(directory, model, rewards, timeouts=(), settings=None, **metadata):
    """Save a fixed DP run. `rewards` maps a task's index to the rewards of its rollouts."""
    game = engine.load(DP, **settings or {})
    fields = {"baselines": {"optimal": 1, "shortcut": 0.2}}
    episodes = [
        create_episode(task, reward, index=index, rollout=n, timed_out=index in timeouts, **fields)
        for index, task in zip(rewards, map(game.task, rewards), strict=True)
        for n, reward in enumerate(rewards[index])
    ]
    return save_run(directory, game, model, episodes, **metadata)


def save_played_run(directory, model, env, player, count=2, **settings):
    """Save a fixed run of a built-in `player`, or of one that always replies with that text."""
    game, episodes = engine.load(env, **settings), []
    for index in range(count):
        task = game.task(index)
        messages = game.play(task, game.players.get(player) or (lambda _: assistant(player)))
        fields = {"index": index, "task": task.to_json(), "messages": messages}
        fields["baselines"] = play_task_baselines(game, task)
        episodes.append(EpisodeResult.from_score(game.score(task, messages), **fields))
    return save_run(directory, game, model, episodes)


@cache
def get_placeholder_task(env, variant):
    """Return one cheap task of `env` for all levels: the fit reads only an episode's `level`."""
    settings = {"problem_types": variant} if variant else {}
    return engine.load(env, level=0, **settings).task(0)


def create_level_episodes(task, is_solved, levels, count=4, is_truncated=False, timeouts=()):
    """Return `count` episodes at each level. Completion tokens double every two levels."""
    return [
        create_episode(
            task,
            None if (solved := is_solved(level)) is None else float(solved),
            index=25 * number + level,
            level=level,
            level_baseline=LevelBaseline({"shortcut": 0}, 1, 2**level),
            tokens={"completion_tokens": math.ceil(100 * 2 ** (level / 2))},
            truncated=is_truncated and not solved,
            timed_out=level in timeouts,
        )
        for level in levels
        for number in range(count)
    ]


def save_ladder(directory, model, horizon, levels=range(14), settings=None, **options):
    """Save an adaptive LCS run that solves the levels below `horizon`, or those that it accepts."""
    game = engine.load(DP, **{"problem_types": "lcs"} | (settings or {}))
    metadata = {name: options.pop(name) for name in RunMetadata.model_fields if name in options}
    is_solved = horizon if callable(horizon) else lambda level: level < horizon
    episodes = create_level_episodes(get_placeholder_task(DP, "lcs"), is_solved, levels, **options)
    return save_run(directory, game, model, episodes, design=Design.ADAPTIVE, **metadata)


def save_suite(directory, model, horizon, variants=None):
    """Save the scored parts of `standard-v1`, each with a step at `horizon`."""
    types = ["knapsack", "lcs", "coin_change", "edit_distance", "path_counting"]
    metadata = {"design": Design.ADAPTIVE, "suite": "standard-v1", "max_episode_tokens": 32_768}
    levels = range(math.floor(horizon) - 2, math.floor(horizon) + 4)
    for game in (engine.load(LOGIC), engine.load(DP, problem_types=types)):
        names = [None] if game.id == LOGIC else variants or types
        tasks = (get_placeholder_task(game.id, name) for name in names)
        episodes = [
            episode
            for task in tasks
            for episode in create_level_episodes(task, lambda level: level < horizon, levels)
        ]
        save_run(
            directory, game, model, episodes, adaptive_variants=list(game.variants), **metadata
        )
    return Path(directory)


def load_runs(*paths):
    runs = [ReportRun(path) for path in paths]
    assign_labels(runs)
    return runs


def load_leaderboard(*paths):
    [board] = build_leaderboards(load_runs(*paths))
    return board


def write_report(suffix, *arguments):
    """Run `puzzles report`, and return the text of its output file with `suffix`."""
    result = run_cli(f"report -o output.{suffix}", *arguments)
    assert result.exit_code == 0, result.stderr
    return Path(f"output.{suffix}").read_text(encoding="utf-8")
