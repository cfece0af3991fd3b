import json
import os
import subprocess
from contextlib import suppress

import pytest

import engine
from engine.messages import get_content_text
from puzzle_cli import interactive
from tests.support.cli import COMMAND, FakeTerminal, run_cli, write_jsonl

KNAPSACK = {"type": "knapsack", "weights": [2, 1, 3], "values": [12, 10, 20], "capacity": 5}


def run_play_command(tmp_path, env, problem, stdin_text, **settings):
    settings["problems_file"] = str(write_jsonl(tmp_path / "p.jsonl", [problem]))
    outcome = run_cli("play", env, "-a", json.dumps(settings), stdin=stdin_text)
    assert outcome.exit_code == 0, outcome.stderr
    return outcome.stdout


def test_single_line_input_solves_dp_task(tmp_path):
    out = run_play_command(tmp_path, "dynamic-programming", KNAPSACK, "\ufeff\r\n[1, 3], 32\r\n")
    assert "Reward 1: solved." in out


def test_pings_reduce_reward_and_hints_do_not(tmp_path):
    stdin_text = "ping 0 0 2\nhint\nping 50 50\n12 -7"
    out = run_play_command(tmp_path, "vf-thick-fog", {"target": [12, -7], "d": 0}, stdin_text, d=0)
    assert "[19, 19]" in out
    assert "Reward 597: solved." in out


def test_multiline_turn_ends_at_blank_line(tmp_path):
    puzzle = {
        "categories": {"Name": ["Ann", "Bo"], "Pet": ["cat", "dog"]},
        "clues": [{"type": "same", "items": ["Name:Ann", "Pet:dog"]}],
    }
    stdin_text = "Ann has the dog (clue 1)\n\nhint\nAnn: dog\nBo: cat\n"
    out = run_play_command(tmp_path, "logic-puzzle-solver", puzzle, stdin_text, min_turns=2)
    assert out.count("\nYou\n") == 3
    assert out.rstrip().endswith(": solved.")


def test_code_fence_may_contain_blank_lines(tmp_path):
    game = engine.load("transformerpuzzles")
    reply = get_content_text(game.players["optimal"](game.prompt(game.task(0))))
    program = reply[reply.index("```") :].replace("\n", "\n\n", 2)
    out = run_play_command(
        tmp_path, "transformerpuzzles", game.task(0).problem, f"x = (\n\n{program}"
    )
    assert out.count("\nYou\n") == 2
    assert "Reward 1: solved." in out


@pytest.mark.parametrize("env", engine.IDS)
@pytest.mark.parametrize("stdin_text", ["", "quit\n"])
def test_every_game_prints_prompt_and_hint_and_quits(env, stdin_text):
    game = engine.load(env)
    prompt = game.prompt(game.task(1))
    outcome = run_cli("play", env, "--task", 1, "--hint", stdin=stdin_text)
    assert outcome.exit_code == 0
    for text in (prompt[-1]["content"], game.hint(prompt), "Reward 0: no answer."):
        assert text in outcome.stdout


def test_task_index_out_of_range_is_rejected():
    outcome = run_cli("play", "transformerpuzzles", "--task", 8)
    assert (outcome.exit_code, "index is 8" in outcome.stderr) == (2, True)


def test_output_is_word_wrapped_to_terminal_width():
    stdin_text = "ping 50 50 3\n1 2\n"
    out = run_cli("play vf-thick-fog", stdin=stdin_text, columns=50).stdout
    game = engine.load("vf-thick-fog")
    assert max(map(len, out.splitlines())) <= 50
    assert " ".join(game.prompt(game.task(0))[-1]["content"].split()) in " ".join(out.split())


@pytest.mark.parametrize("error_class", [KeyboardInterrupt, EOFError])
def test_interrupt_or_eof_at_prompt_prints_newline(error_class, monkeypatch, capsys):
    def raise_on_input(prompt):
        print(prompt, end="")
        raise error_class

    monkeypatch.setattr("sys.stdin", FakeTerminal())
    monkeypatch.setattr("builtins.input", raise_on_input)
    game = engine.load("dynamic-programming")
    with suppress(KeyboardInterrupt):
        interactive.play_episode(game, game.task(0), always_hint=False)
    assert ">>> \n" in capsys.readouterr().out


@pytest.mark.slow
def test_closed_stdin_is_reported():
    process = subprocess.run(
        [*COMMAND, "play", "vf-thick-fog"],
        preexec_fn=lambda: os.close(0),
        capture_output=True,
        text=True,
    )
    assert process.returncode == 2
    assert process.stderr.startswith("Error: standard input is closed")
