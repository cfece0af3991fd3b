import itertools
import json
import os
import signal
import socket
from pathlib import Path
from statistics import fmean
from unittest.mock import Mock

import pytest
from aiohttp import web

import engine
from engine.evaluation.saved_runs.storage import lock_directory
from engine.io import problem_files
from engine.messages import assistant
from tests.support.cli import run_cli
from tests.support.mock_model import MODEL, read_all_text, read_saved_episodes, serve_model
from tests.support.model_server import create_error_response
from tests.support.staircase_game import create_threshold_player, install_games, parse_prompt

DP, FOG = "dynamic-programming", "vf-thick-fog"
OPTIMAL = engine.load(DP).players["optimal"]


def compute_mean_score(game, player, indices, metric=None):
    tasks = map(game.task, indices)
    scores = [game.score(task, game.play(task, game.players[player])) for task in tasks]
    return fmean(score.metrics[metric] if metric else score.reward for score in scores)


def get_saved_directory():
    (directory,) = Path("outputs").iterdir()
    return directory


def test_default_command_plays_all_four_games_optimally_and_saves_nothing():
    result = run_cli("eval -n 2")
    lines = result.stdout.splitlines()
    assert result.exit_code == 0
    assert lines[0] == "Player: optimal (built-in player, no model)"
    assert [line.split()[0] for line in lines[2:]] == [*engine.IDS, "without"]
    assert sum(line.endswith("100.0%") for line in lines) == 4
    assert not os.listdir()


def test_sampling_flags_reach_the_request_and_the_row(monkeypatch):
    monkeypatch.setenv("MY_KEY", "sk-secret\r\n")
    with serve_model(OPTIMAL) as (url, requests):
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        result = run_cli(
            f"eval {DP} -m {MODEL} -n 3 -r 2 -t 1024 -T 0.7 -s -k MY_KEY --json",
            *("-a", '{"max_examples": 2, "seed": 1}', "--sampling", '{"top_k": 5}'),
        )
    (row,) = result.rows
    sampling = {"max_tokens": 1024, "temperature": 0.7, "top_k": 5}
    assert all(
        body.items() >= (sampling | {"key": "Bearer sk-secret"}).items() for body in requests
    )
    assert (row["player"], row["kind"], row["sampling"]) == (MODEL, "model", sampling)
    assert (row["episodes"], row["errors"], row["reward"], row["solved"]) == (6, 0, 1, 1)
    (baseline, *_) = run_cli(f"baseline {DP} -n 3 --json -a", json.dumps(row["settings"])).rows
    assert baseline["tasks_hash"] == row["tasks_hash"]
    assert run_cli("report --json", row["run"]).rows == [row]


def test_errors_and_truncations_are_counted_apart():
    """Task 0 is always rejected. Each other task has one correct and one truncated rollout."""
    game = engine.load(DP)
    refused, answered = game.prompt(game.task(0)), []

    def alter_response(body, completion):
        if body["messages"] == refused:
            return create_error_response(400, "against policy")
        if body["messages"] in answered:
            completion["choices"][0].update(message=assistant("Let me"), finish_reason="length")
        answered.append(body["messages"])

    with serve_model(OPTIMAL, alter_response) as (url, _):
        result = run_cli(f"eval {DP} -m {MODEL} -b {url} -n 4 -r 2 --json")
    (row,) = result.rows
    floor = max(compute_mean_score(game, player, [1, 2, 3]) for player in ("shortcut", "random"))
    assert (result.exit_code, row["episodes"], row["errors"], row["truncated"]) == (0, 8, 2, 3)
    assert (row["reward"], row["reward_se"], row["solved"]) == (0.5, 0, 0.5)
    assert row["pass_at_k"] == {"2": 1}
    assert row["outcomes"] == {"solved": 3, "no answer": 3}
    assert (row["floor"], row["ceiling"]) == pytest.approx((floor, 1))
    assert row["gap_closed"] == pytest.approx((0.5 - floor) / (1 - floor))
    assert "HTTP 400: against policy" in result.stderr
    assert "3 of 8 episodes were truncated" in result.stderr


def test_fog_baselines_use_the_expected_reward():
    (row,) = run_cli(f"eval {FOG} -n 3 --player shortcut --json").rows
    game = engine.load(FOG)
    assert row["floor"] == pytest.approx(
        compute_mean_score(game, "shortcut", range(3), "expected_reward")
    )
    assert row["ceiling"] == pytest.approx(
        compute_mean_score(game, "optimal", range(3), "expected_reward")
    )
    assert row["gap_closed"] == pytest.approx(0)


def test_tool_calls_left_as_text_get_a_warning():
    with serve_model(lambda _: assistant('<tool_call>{"x": 50, "y": 50}')) as (url, _):
        result = run_cli(f"eval {FOG} -m {MODEL} -b {url} -n 1")
    assert "--enable-auto-tool-choice" in result.stderr


def test_a_run_never_overwrites_another():
    for _ in range(2):
        run_cli(f"eval {DP} -n 1 -o runs")
    rows = run_cli("report runs --json").rows
    assert [(row["player"], row["episodes"]) for row in rows] == [("optimal", 1)] * 2


def test_a_placeholder_key_does_not_garble_the_message(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "a")
    with serve_model(OPTIMAL, lambda body, _: create_error_response(401, f"bad {body['key']}")) as (
        url,
        _,
    ):
        result = run_cli(f"eval {DP} -m {MODEL} -b {url} -n 1")
    assert "HTTP 401: bad Bearer [key]\nCheck the key in OPENAI_API_KEY" in result.stderr


def test_authentication_error_names_the_key_variable():
    with serve_model(OPTIMAL, lambda *_: create_error_response(401, "who?")) as (url, _):
        result = run_cli(f"eval {DP} -m {MODEL} -b {url} -n 1 -k MY_UNSET_KEY")
    assert "set MY_UNSET_KEY" in result.stderr


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("<html>Sign in</html>", "the response is not JSON"),
        ('{"error": {"message": "no credit"}}', "no credit"),
        ('{"id": 7}', 'the response is not a chat completion: {"id": 7}'),
    ],
)
def test_invalid_response_gives_one_short_error(body, message):
    with serve_model(OPTIMAL, lambda *_: web.Response(text=body)) as (url, _):
        result = run_cli(f"eval {DP} -m {MODEL} -b {url} -n 1 --retries 0")
    assert (result.exit_code, message in result.stderr) == (1, True), result.stderr
    assert "pydantic" not in result.stderr


@pytest.mark.parametrize("filtered", [False, True])
def test_tasks_that_are_always_refused_do_not_stop_the_run(filtered):
    """Task 0 fails before anything has a score, and task 2 after."""
    game = engine.load(DP)
    served = [game.prompt(game.task(index)) for index in (1, 3)]

    def reject_task(body, completion):
        if body["messages"] not in served:
            completion["choices"][0]["finish_reason"] = "content_filter"
            return None if filtered else create_error_response(400, "against policy")

    with serve_model(OPTIMAL, reject_task) as (url, _):
        first = run_cli(f"eval {DP} -m {MODEL} -b {url} -n 4 -r 8 -c 1 --json")
        again = run_cli(f"eval --resume {get_saved_directory()} --json")
    for result in (first, again):
        assert [(row["episodes"], row["errors"]) for row in result.rows] == [(32, 16)]


def test_resuming_keeps_the_latest_retries_and_endpoint():
    def fail_request(body, completion):
        return create_error_response(503, "down")

    with (
        serve_model(OPTIMAL, fail_request) as (old, to_old),
        serve_model(OPTIMAL, fail_request) as (new, to_new),
    ):
        run_cli(f"eval {DP} -m {MODEL} -b {old} -n 1 --retries 0")
        run_cli(f"eval --resume {get_saved_directory()} -b {new}")
        run_cli(f"eval --resume {get_saved_directory()}")
    assert (len(to_old), len(to_new)) == (1, 2)


def test_a_narrow_terminal_gets_every_figure_and_no_broken_line():
    command = f"eval {DP} {FOG} -n 2 -r 2"
    wide, narrow = run_cli(command).stdout, run_cli(command, columns=60).stdout
    assert max(map(len, narrow.splitlines())) <= 60 < max(map(len, wide.splitlines()))
    assert set(narrow.split()) == set(wide.split())


def test_a_rejected_parameter_stops_the_run_soon():
    with serve_model(OPTIMAL, lambda *_: create_error_response(400, "no top_k here")) as (
        url,
        requests,
    ):
        result = run_cli(f"eval {DP} {FOG} -m {MODEL} -b {url} -n 1000 -c 4")
    assert (result.exit_code, result.stdout) == (1, "")
    assert result.stderr.count("HTTP 400: no top_k here") == 1
    assert len(requests) < 40  # 8 tasks of each game, those in flight, and unstreamed repeats


def test_unreachable_endpoint_exits_before_saving():
    with socket.socket() as unused_socket:
        unused_socket.bind(("127.0.0.1", 0))
        result = run_cli(f"eval -m x -b http://127.0.0.1:{unused_socket.getsockname()[1]}/v1")
    assert result.exit_code == 1
    assert "cannot connect" in result.stderr
    assert not os.listdir()


@pytest.mark.parametrize(
    ("command_line", "message"),
    [
        ("eval -m x", "OPENAI_BASE_URL"),
        ("eval -m x -b localhost:8000", "must look like"),
        ("eval -m x --player random", "give one of them"),
        ("eval -b http://127.0.0.1:1/v1", "name it with -m"),
        ("eval --player best", "optimal, shortcut, random"),
        ("eval sudoku", "unknown environment"),
        ("eval -n 0", "-n"),
        ("eval -T -1", "temperature"),
        ("eval -T nan", "temperature"),
        ("eval --timeout nan", "--timeout"),
        ("eval --sampling [1]", "--sampling"),
        ('eval --sampling {"stream":true}', "stream"),
        ('eval --sampling {"seed":NaN}', "finite"),
        ('eval -t 5 --sampling {"max_completion_tokens":6}', "given twice"),
        ('eval -a {"seed":1}', "Key the settings by id"),
        (f'eval {DP} -a {{"sede":1}}', "sede"),
        ("eval --resume nowhere", "nowhere"),
        ("eval --levels 9-3", "--levels"),
        ("eval transformerpuzzles --levels 20-24", "levels 0 to 10"),
        ("eval --suite standard-v9", "choose from standard-v1"),
        ("eval --suite standard-v1 -n 5", "cannot be combined with -n"),
        ("eval --suite standard-v1 -r 2", "cannot be combined with -r"),
        ("eval --suite standard-v1 -t 100", "cannot be combined with -t"),
        (
            'eval --suite standard-v1 --sampling {"max_completion_tokens":9}',
            "cannot be combined with -t",
        ),
        ("eval --suite standard-v1 --levels 1-2", "cannot be combined with --levels"),
        (
            "eval --suite standard-v1 --max-episode-tokens 9",
            "with --max-episode-tokens",
        ),
        (f"eval {DP} --suite standard-v1", "cannot be combined with an id or -a"),
        (f"eval -o {os.devnull}/runs", "cannot save"),
    ],
)
def test_invalid_option_exits_with_status_2(command_line, message):
    result = run_cli(command_line)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert not os.listdir()


def test_an_interrupted_run_resumes_without_repeating_itself():
    count = itertools.count(1)

    def send_interrupt(body, completion):
        if next(count) == 4:
            os.kill(os.getpid(), signal.SIGINT)

    with serve_model(OPTIMAL, send_interrupt) as (url, _):
        first = run_cli(f"eval {DP} -m {MODEL} -b {url} -n 5 -r 2 -c 1 -T 0.5")
    episodes = get_saved_directory() / DP / "episodes.jsonl"
    before = episodes.read_bytes()
    episodes.write_bytes(before + before[:100])  # as if it had been killed while writing
    with serve_model(OPTIMAL) as (url, requests):
        (row,) = run_cli(f"eval --resume {get_saved_directory()} -b {url} --json").rows
    assert first.exit_code == 130
    assert f"--resume {get_saved_directory()}" in first.stderr
    assert episodes.read_bytes().startswith(before)
    assert 0 < len(requests) == 10 - before.count(b"\n") < 10
    assert requests[0]["temperature"] == 0.5
    assert [e.index for e in read_saved_episodes(get_saved_directory() / DP)] == [
        0,
        0,
        1,
        1,
        2,
        2,
        3,
        3,
        4,
        4,
    ]
    assert (row["episodes"], row["reward"]) == (10, 1)


def test_outage_prints_the_scores_so_far_and_can_be_resumed():
    failing = range(3, 11)
    count = itertools.count()

    def simulate_outage(body, completion):
        return create_error_response(503, "down") if next(count) in failing else None

    with serve_model(OPTIMAL, simulate_outage) as (url, _):
        command = f"eval {DP} -m {MODEL} -b {url} -n 20 -c 1 --retries 0 --json"
        first = run_cli(command)
        (row,) = run_cli(f"{command} --resume {get_saved_directory()}").rows
    assert (first.exit_code, first.rows[0]["errors"], first.rows[0]["planned"]) == (1, 8, 20)
    assert "--resume" in first.stderr
    assert (row["episodes"], row["errors"], next(count)) == (20, 0, 28)


def test_resuming_refuses_what_would_mix_two_runs():
    problems = Path("mine.json")
    problems.write_text('{"type": "lcs", "a": "AB", "b": "BA"}')
    run_cli(f"eval {DP} -s -a", '{"problems_file": "mine.json"}')
    episodes = (get_saved_directory() / DP / "episodes.jsonl").read_bytes()
    assert "rollouts = 1, not 2" in run_cli(f"eval --resume {get_saved_directory()} -r 2").stderr
    assert "did you mean" in run_cli("eval --resume outputs").stderr
    with lock_directory(get_saved_directory()):
        assert "another process" in run_cli(f"eval --resume {get_saved_directory()}").stderr
    problems.write_text('{"type": "lcs", "a": "ABC", "b": "BA"}')
    assert "has changed" in run_cli(f"eval --resume {get_saved_directory()}").stderr
    assert (get_saved_directory() / DP / "episodes.jsonl").read_bytes() == episodes


def test_user_player_is_scored_and_its_exception_is_located():
    Path("mine.py").write_text(
        "def give_up(messages):\n    print('hm')\n    return 'No idea.'\n"
        "def crash(messages):\n    return 1 / 0\n"
    )
    (row,) = run_cli(f"eval {DP} -n 2 --player mine:give_up --json").rows
    assert (row["player"], row["kind"], row["reward"]) == ("mine:give_up", "own player", 0)
    crashed = run_cli(f"eval {DP} -n 2 --player mine:crash")
    assert crashed.exit_code == 1
    assert "your player mine:crash raised ZeroDivisionError" in crashed.stderr
    assert "mine.py, line 5" in crashed.stderr


def test_a_problems_file_is_read_once(monkeypatch):
    Path("mine.json").write_text('{"type": "lcs", "a": "AB", "b": "BA"}')
    read_spy = Mock(wraps=problem_files.read_problems)
    monkeypatch.setattr("engine.loader.read_problems", read_spy)
    assert run_cli(f"eval {DP} -a", '{"problems_file": "mine.json"}').exit_code == 0
    assert read_spy.call_count == 1


def test_key_that_the_provider_quotes_is_neither_saved_nor_shown(monkeypatch):
    key = "no-Qm7xT2Lp9Zr4Vb8Nc1Hd6Jf3Wg5"
    monkeypatch.setenv("OPENAI_API_KEY", key)
    with serve_model(OPTIMAL, lambda *_: create_error_response(401, f"Bad key: {key}")) as (url, _):
        result = run_cli(f"eval {DP} -m {MODEL} -b {url} -n 2 --retries 0")
    assert "HTTP 401: Bad key: [key]" in result.stderr
    assert key[4:12] not in read_all_text(".") + result.stderr + result.stdout


def test_table_shows_a_range_where_timeouts_leave_the_score_uncertain():
    def time_out_odd_tasks(body, completion):
        return create_error_response(504, "") if parse_prompt(body["messages"])[1] % 2 else None

    with install_games(), serve_model(create_threshold_player(99), time_out_odd_tasks) as (url, _):
        result = run_cli(f"eval flat -m {MODEL} -b {url} --retries 0")
    assert "0.500 to 1.000  50.0% to 100.0%" in result.stdout
    assert "±" not in result.stdout


def test_ladder_prints_the_horizon_and_a_table_of_levels():
    with install_games():
        lines = run_cli("eval staircase --ladder --player optimal").stdout.splitlines()
    assert lines[2] == "staircase: horizon above 15 (95% interval: above 15)"
    assert lines[3].split() == ["level", "depth", "episodes", "solved", "floor"]
