import re

import pytest

import engine
from puzzle_cli.report.episodes import sample_episodes
from puzzle_cli.report.sections import FAILURE_COLORS, FIXED_OUTCOME_COLORS, build_sections
from puzzle_cli.report.svg import RUN_COLORS
from tests.puzzle_cli.report.helpers import (
    DP,
    FOG,
    LOGIC,
    MARKUP,
    ParsedPage,
    create_episode,
    load_runs,
    save_ladder,
    save_played_run,
    save_rewards,
    save_run,
    write_report,
)


def read_page_text(*arguments):
    return ParsedPage(write_report("html", *arguments)).text


def test_a_page_of_adaptive_runs_defines_its_terms_and_shows_no_mean_reward():
    html = write_report("html", save_ladder("a", "a", 3.5), save_ladder("b", "b", 8.5))
    terms = re.findall("<dt>(.*?)</dt>", html)
    assert {"Horizon", "Level", "Depth", "Floor", "Ceiling"} <= set(terms)
    assert not re.search(r"<th[^>]*>(Reward|Gap closed)|Mean reward|shared task", html)


@pytest.mark.parametrize("suffix", ["html", "md", "tex", "svg"])
def test_every_format_reports_bounds_and_ranges_as_such(suffix):
    text = write_report(
        suffix,
        save_ladder("a", "a", lambda level: level < 10 or None),
        save_ladder("b", "b", 99, range(20, 25), count=20),
        save_rewards("c", "c", dict.fromkeys(range(10), (1,)), timeouts=range(6)),
    )
    assert "at least 9" in text and "above 24" in text and "0.400 to 1.000" in text
    assert "above 24 to above 24" not in text and "16 errors without a score" in text


def test_errors_are_counted_and_not_scored():
    paths = save_rewards("a", "a", {0: [1], 1: [None]}), save_rewards("b", "b", {0: [None]})
    text = read_page_text(*paths)
    assert "a 1 error without a score 1.000" in text
    assert "only errors" in text and "server_error HTTP 500" in text


def test_breakdowns_split_by_facet_pool_numbers_and_keep_timeout_ranges():
    settings = {"problem_types": ["lcs", "coin_change"]}
    game = engine.load(DP, **settings)
    timeouts = [index for index in range(40) if game.task(index).variant == "coin_change"]
    path = save_rewards("a", "a", dict.fromkeys(range(40), (1,)), timeouts, settings)
    [run] = load_runs(path)
    [section] = build_sections([run], [])
    cells = {breakdown.facet: breakdown.cells for breakdown in section.breakdowns}
    labels = {value: by_run[run].measurement.label for value, by_run in cells["type"].items()}
    assert labels == {"coin_change": "0.000 to 1.000", "lcs": "1.000"}
    starts = [int(value.split("\u2013")[0]) for value in cells["difficulty"]]
    assert starts == sorted(starts) and len(starts) <= 6
    assert sum(by_run[run].row["tasks"] for by_run in cells["difficulty"].values()) == 40


def test_a_long_run_shows_its_rare_failure_on_a_small_page():
    path = save_rewards("a", "a", dict.fromkeys(range(9), (1,) * 200) | {9: [0]})
    [run] = load_runs(path)
    assert sorted(episode.index for episode in sample_episodes(run.episodes, 4)) == [0, 1, 2, 9]
    assert len(write_report("html", path, "--episodes", 40)) < 300_000


def test_the_overview_has_a_result_for_each_run_of_a_model():
    text = read_page_text(
        save_played_run("a", "m", DP, "optimal"),
        save_played_run("b", "m", DP, "?", scoring="strict"),
        save_ladder("c", "other", 99, range(5)),
    )
    overview = text.split("Results by game")[1].split("Parentheses")[0]
    assert "defaults: 1.000" in overview and "scoring=strict: 0.000" in overview
    assert "at least 4" in overview and overview.count("not run") == 2


def test_a_reply_that_exceeded_the_budget_is_not_reviewed_as_the_answer():
    game = engine.load(DP)
    task = game.task(0)
    fields = {"index": 0, "baselines": {"optimal": 1, "random": 0}}
    fields["messages"] = game.play(task, game.players["optimal"])
    episode = create_episode(task, 0, tokens={"completion_tokens": 101}, **fields)
    pages = [
        read_page_text(save_run("a", game, "a", [episode], max_episode_tokens=budget))
        for budget in (100, 101)
    ]
    assert ["exceeded the token budget" in page for page in pages] == [True, False]
    assert ["no answer" in page.lower() for page in pages] == [True, False]


def test_runs_and_outcomes_share_no_color():
    assert not {*FAILURE_COLORS, *FIXED_OUTCOME_COLORS.values()} & set(RUN_COLORS)


@pytest.mark.slow
def test_logic_tiers_are_listed_from_easy_to_hard():
    path = save_played_run("a", "a", LOGIC, "optimal", 8)
    [section] = build_sections(load_runs(path), [])
    tiers = list(section.facet_bins["difficulty"])
    assert len(tiers) > 2
    assert tiers == [tier for tier in ("easy", "medium", "hard", "expert") if tier in tiers]


@pytest.mark.slow
def test_the_axes_of_the_fog_map_end_with_the_grid():
    html = write_report("html", save_played_run("a", "a", FOG, "optimal", 1))
    assert "<span>-50</span><span>50</span>" in html and "<span>51</span>" not in html


@pytest.mark.slow
def test_every_game_is_rendered_offline_and_text_stays_text():
    players = {MARKUP: MARKUP + "\ud800", "optimal": "optimal", "shortcut": "shortcut"}
    for number, (model, player) in enumerate(players.items()):
        for env in engine.IDS:
            save_played_run(f"runs/{number}", model, env, player)
    page = ParsedPage(write_report("html", "runs"))
    section_ids = [section["id"] for section in page.find_all("section")]
    assert section_ids == ["leaderboard", "terms", *engine.IDS]
    assert sum(one["class"] == "episode" for one in page.find_all("details")) == 24
    assert page.text.count("<script>alert(1)</script>") > 8
    assert len(page.find_all("script")) == 1
    assert all(link["href"].startswith("#") for link in page.find_all("a"))
    assert all(one["src"].startswith("data:image/png;base64,") for one in page.find_all("img"))
