"""Compatibility of `generate_file`'s output with other commands, `datasets` and pandas."""

import json
from collections import Counter
from itertools import permutations
from pathlib import Path

import pytest

import engine
from engine.taskfile import grade_row
from tests.support.cli import read_jsonl, run_cli

LOGIC, DP, RASP, FOG = (
    "logic-puzzle-solver",
    "dynamic-programming",
    "transformerpuzzles",
    "vf-thick-fog",
)
LOADERS = {".jsonl": "json", ".parquet": "parquet"}


def generate_file(name, arguments):
    result = run_cli(f"generate -j 1 -o {name} {arguments}")
    assert result.exit_code == 0, result.stderr
    return Path(name)


def grade_file(path):
    result = run_cli("grade --json -j 1", path)
    assert result.exit_code == 0, result.stderr
    return [(row["id"], round(row["reward"], 6), row["solved"]) for row in result.rows]


@pytest.fixture
def load_dataset(monkeypatch):
    datasets = pytest.importorskip("datasets")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    return lambda *paths: datasets.load_dataset(
        LOADERS[paths[0].suffix], data_files=list(map(str, paths)), cache_dir="cache", split="train"
    )


def test_games_mix_by_weight_and_take_their_own_levels_in_turn():
    arguments = f"{DP} {FOG} --weights 3,1 --levels 9-11"
    rows = read_jsonl(generate_file("a.jsonl", f"{arguments} -n 24"))
    counts = Counter((row["env"], json.loads(row["facets"])["level"]) for row in rows)
    assert counts == {(DP, "9"): 6, (DP, "10"): 6, (DP, "11"): 6, (FOG, "9"): 3, (FOG, "10"): 3}
    assert len({row["id"] for row in rows}) == 24
    assert read_jsonl(generate_file("b.jsonl", f"{arguments} -n 5 --start 13")) == rows[13:18]


def test_a_fixed_set_in_a_mix_runs_out_alone():
    rows = read_jsonl(
        generate_file("a.jsonl", f'{RASP} {FOG} -n 20 -a {{"{RASP}":{{"split":"eval"}}}}')
    )
    assert Counter(row["env"] for row in rows) == {RASP: 8, FOG: 10}


def test_another_players_transcripts_pair_with_the_experts():
    Path("mine.py").write_text("def play(messages): return 'I give up.'")
    chosen, rejected = (
        read_jsonl(generate_file("a.jsonl", f"{DP} -n 2 {arguments}"))
        for arguments in ("--transcripts", "--player mine:play")
    )
    assert [row["task"] for row in chosen] == [row["task"] for row in rejected]
    assert {(row["player"], row["reward"]) for row in chosen + rejected} == {
        ("expert", 1),
        ("mine:play", 0),
    }


@pytest.mark.parametrize("suffix", LOADERS)
def test_solve_and_problems_file_take_what_generate_wrote(suffix):
    path = generate_file(f"a{suffix}", f"{LOGIC} {DP} -n 4")
    result = run_cli("solve --json", path)
    assert (result.exit_code, result.rows[0]["solutions"]) == (0, 1)
    assert result.rows[3]["id"] == f"{DP}-train-42-1"
    own, generated = engine.load(DP, problems_file=path), engine.load(DP, split="train")
    assert (own.size, own.task(1).problem) == (2, generated.task(1).problem)
    with pytest.raises(engine.InputError, match=f"no tasks of {FOG}"):
        engine.load(FOG, problems_file=path)


@pytest.mark.parametrize("option", ["", "--transcripts"])
@pytest.mark.slow
def test_any_files_load_in_any_order_and_interleave(load_dataset, option):
    Path("own.json").write_text('{"type": "lcs", "a": "AB", "b": "BA"}')
    argument_sets = [
        f'{DP} -a {{"problems_file":"own.json"}}',
        f"{FOG} -n 1",
        f"{LOGIC} {RASP} -n 2 --levels 1",
    ]
    single_datasets = []
    for suffix in LOADERS:
        paths = [
            generate_file(f"{n}{suffix}", f"{arguments} {option}")
            for n, arguments in enumerate(argument_sets)
        ]
        single_datasets += map(load_dataset, paths)
        for pair in permutations(paths, 2):
            assert load_dataset(*pair).features == single_datasets[0].features
    assert [data.to_list() for data in single_datasets[:3]] == [
        data.to_list() for data in single_datasets[3:]
    ]
    plain = load_dataset(generate_file("plain.jsonl", f"{DP} -n 1"))
    mixed = pytest.importorskip("datasets").interleave_datasets([plain, *single_datasets])
    assert set(mixed["env"]) == {LOGIC, DP, FOG}


@pytest.mark.parametrize("suffix", LOADERS)
@pytest.mark.slow
def test_datasets_and_pandas_write_a_file_back_gradable(load_dataset, suffix):
    pandas = pytest.importorskip("pandas")
    arguments = f"{LOGIC} {DP} {RASP} {FOG} -n 4 --transcripts"
    path, rows = (
        generate_file(f"a{suffix}", arguments),
        read_jsonl(generate_file("b.jsonl", arguments)),
    )
    data = load_dataset(path)
    assert [data[number]["messages"] for number in range(4)] == [row["messages"] for row in rows]
    data.to_json("datasets.jsonl")
    data.to_parquet("datasets.parquet")
    frame = pandas.read_json(path, lines=True) if suffix == ".jsonl" else pandas.read_parquet(path)
    frame.to_json("pandas.jsonl", orient="records", lines=True)
    frame.to_parquet("pandas.parquet")
    recorded = [(row["id"], round(row["reward"], 6), row["solved"]) for row in rows]
    for name in ("datasets.jsonl", "datasets.parquet", "pandas.jsonl", "pandas.parquet"):
        assert grade_file(name) == recorded, name
    assert grade_row(frame.iloc[3]).reward == grade_row(data[3]).reward == rows[3]["reward"]
