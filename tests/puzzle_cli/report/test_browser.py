"""End-to-end tests of the report page, in headless Chromium."""

import json
import re
import shutil
from collections import defaultdict
from itertools import permutations
from xml.etree import ElementTree

import pytest

import engine
from engine.metrics.baselines import play_task_baselines
from engine.metrics.episode_result import EpisodeResult
from engine.taskfile import open_task
from tests.conftest import SHARED_DATA
from tests.puzzle_cli.report.helpers import (
    DP,
    FOG,
    LOGIC,
    RASP,
    save_ladder,
    save_played_run,
    save_run,
    save_suite,
)
from tests.support.cli import run_cli

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
pytestmark = pytest.mark.slow

EARLY, LATE = (
    f"org/checkpoints/a-long-experiment-step{n}-lr3e-6-seed0-merged" for n in (1000, 2000)
)
OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
TYPE_ERROR_REPLY = "```python\ndef index(i, seq=tokens):\n    return len(3)\n```"


def save_recorded_runs(directory):
    """Save a strong model's long episodes in `directory`, if the shared data is present."""
    path, episodes = SHARED_DATA / "model_play" / "episodes.jsonl", defaultdict(list)
    for row in map(json.loads, path.read_text().splitlines() if path.exists() else []):
        game, task = open_task(row)
        fields = {"index": len(episodes[game.id]), "task": row["task"], "messages": row["messages"]}
        fields["baselines"] = play_task_baselines(game, task)
        episodes[game.id].append(
            EpisodeResult.from_score(game.score(task, row["messages"]), **fields)
        )
    for env, results in episodes.items():
        save_run(directory, engine.load(env), "recorded", results)


def build_page(directory, episode_count=20):
    path = directory / "report.html"
    result = run_cli(f"report --episodes {episode_count} -o", path, directory)
    assert result.exit_code == 0, result.stderr
    return path.as_uri()


@pytest.fixture(scope="module")
def chromium():
    if (program := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        pytest.skip("there is no Chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=OFFLINE_FLAGS)


@pytest.fixture(scope="module")
def episodes_url(chromium, tmp_path_factory):
    directory = tmp_path_factory.mktemp("episodes")
    for env in engine.IDS:
        save_played_run(directory / "early", EARLY, env, "random", 30 if env == FOG else 2)
    save_played_run(directory / "late", LATE, FOG, "optimal", 6)
    save_played_run(directory / "late", LATE, RASP, TYPE_ERROR_REPLY, 1)
    settings = {"difficulty_distribution": {"hard": 1}}
    save_played_run(directory / "late", "shortcut", LOGIC, "shortcut", 2, **settings)
    save_ladder(directory / "late", LATE, 3.5, range(6), count=2)
    save_recorded_runs(directory / "recorded")
    return build_page(directory)


@pytest.fixture(scope="module")
def suite_url(chromium, tmp_path_factory):
    directory = tmp_path_factory.mktemp("suite")
    for model, horizon in {"medium": 7.5, "large": 10.5, "small": 4.5}.items():
        save_suite(directory / model, model, horizon)
    return build_page(directory, 0)


@pytest.fixture
def blank_page(chromium):
    with chromium.new_page() as page:
        errors = []
        page.on("pageerror", errors.append)
        yield page
        assert errors == []


@pytest.fixture
def page(blank_page, episodes_url):
    blank_page.goto(episodes_url)
    return blank_page


def locate_episodes(page, env=FOG):
    return page.locator(f"#{env} .episode:visible")


def open_episode(page, episode):
    episode.locator("summary").first.click()
    episode_id = episode.get_attribute("id")
    page.wait_for_url(f"**open={episode_id}*")
    return episode_id


def test_the_first_screen_says_which_model_is_best_and_how_sure_that_is(blank_page, suite_url):
    blank_page.goto(suite_url)
    board = blank_page.locator(".leaderboard").first
    expect(board.locator("td.name")).to_have_text(["large", "medium", "small"])
    expect(board.locator("td.rank")).to_have_text(["1", "2", "3"])
    verdict, introduction = board.locator(".verdict"), blank_page.locator(".introduction")
    expect(verdict).to_contain_text("large is best. Next is medium.")
    low, high = re.search(r"95% interval: (\S+) to (\S+)\)", verdict.inner_text()).groups()
    assert 0 < float(low) < 3 < float(high)
    expect(introduction).to_contain_text("horizon is the level at which")
    for element in (verdict, introduction, board.locator("table")):
        expect(element).to_be_in_viewport(ratio=1)


def test_any_two_of_six_runs_can_be_compared(blank_page, tmp_path):
    for number in range(6):
        save_ladder(f"m{number}", f"m{number}", 2.5 + 3 * number, range(22))
    blank_page.goto(build_page(tmp_path, 0))
    first, second = blank_page.locator(".comparison select").all()
    result = blank_page.locator(".comparison p:visible")
    for pair in permutations([f"m{number}" for number in range(6)], 2):
        first.select_option(label=pair[0])
        second.select_option(label=pair[1])
        expect(result).to_contain_text(f"{max(pair)} is higher than {min(pair)}.")
    second.select_option(label=pair[0])
    expect(result).to_have_text("Choose two different runs.")


def test_charts_download_as_standalone_light_svg_files(blank_page, suite_url):
    blank_page.emulate_media(color_scheme="dark")
    blank_page.goto(suite_url)
    buttons = blank_page.get_by_role("button", name="Download SVG")
    assert buttons.count() == blank_page.locator("svg").count()
    expected_axes = {
        "standard-v1-score.svg": {"Score: mean horizon (level)"},
        "standard-v1-score-by-token-budget.svg": {"Score (level)", "2,048"},
    }
    for index, (name, axis_labels) in enumerate(expected_axes.items()):
        with blank_page.expect_download() as download:
            buttons.nth(index).click()
        assert download.value.suggested_filename == name
        text = download.value.path().read_text(encoding="utf-8")
        root = ElementTree.fromstring(text)
        assert root.tag == "{http://www.w3.org/2000/svg}svg" and root[0].get("fill") == "white"
        assert {"large", "medium", "small", *axis_labels} <= set(root.itertext())
        assert not re.search(r"class=|var\(|href", text)


def test_no_chart_has_text_outside_its_bounds(page):
    overflowing = page.evaluate(
        """() => [...document.querySelectorAll("svg text")].filter((text) => {
          const inner = text.getBoundingClientRect();
          const outer = text.closest("svg").getBoundingClientRect();
          return inner.left < outer.left || inner.right > outer.right || inner.top < outer.top;
        }).map((text) => text.textContent)"""
    )
    assert overflowing == [] and page.locator("svg text").count() > 100


def test_the_url_holds_the_filter_and_the_open_episode(page):
    run_filter = page.locator(f"#{FOG} select[name=run]")
    run_filter.select_option(label=LATE)
    episode_id = open_episode(page, locate_episodes(page).nth(2))
    page.reload()
    expect(locate_episodes(page)).to_have_count(6)
    expect(page.locator(".episode[open]")).to_have_id(episode_id)
    expect(page.locator(f"#{episode_id}")).to_be_in_viewport()
    page.go_back()
    expect(run_filter).to_have_value("")
    expect(locate_episodes(page)).to_have_count(15)


def test_navigation_keeps_filters_and_open_episodes(page):
    page.locator(f"#{FOG} select[name=run]").select_option(label=LATE)
    episode_id = open_episode(page, locate_episodes(page).first)
    page.locator(f"#{DP} a[data-match-count]:visible").first.click()
    page.locator("nav a").first.click()
    expect(page.locator("h1")).to_be_in_viewport()
    expect(locate_episodes(page)).to_have_count(6)
    expect(page.locator(".episode[open]")).to_have_id(episode_id)


def test_a_link_opens_the_same_episode_after_a_rebuild_or_shows_a_message(blank_page, tmp_path):
    def rebuild_and_visit(url):
        build_page(tmp_path)
        blank_page.goto("about:blank")
        blank_page.goto(url)

    save_played_run("b", "original", DP, "optimal")
    blank_page.goto(build_page(tmp_path))
    blank_page.locator("select[name=run]").select_option(label="original")
    open_episode(blank_page, locate_episodes(blank_page, DP).nth(1))
    url, summary = blank_page.url, blank_page.locator(".episode[open] > summary")
    expected = summary.text_content()
    save_played_run("a", "added", DP, "shortcut")
    rebuild_and_visit(url)
    expect(summary).to_have_text(expected)
    expect(blank_page.get_by_role("alert")).to_be_hidden()
    shutil.rmtree("b")
    rebuild_and_visit(url)
    expect(summary).to_have_count(0)
    expect(blank_page.get_by_role("alert")).to_be_in_viewport()
    blank_page.locator("nav a").last.click()
    expect(blank_page.get_by_role("alert")).to_be_hidden()


def test_each_link_leads_to_as_many_episodes_as_it_states(page):
    mismatches = page.evaluate(
        """() => [...document.querySelectorAll("a[data-match-count]")].filter((link) => {
          link.click();
          const status = document.activeElement.querySelector("output").textContent;
          return !status.endsWith(` of ${link.dataset.matchCount} shown`);
        }).map((link) => link.hash)"""
    )
    assert mismatches == [] and page.locator(f"#{FOG} a[href*='facet=d+4']").count()


def test_search_covers_reviews_and_feedback_with_words_in_any_order(page):
    page.locator(f"#{RASP} select[name=run]").select_option(label=LATE)
    for query, expected_count in (("KeyError", 0), ("TypeError", 1)):
        page.locator(f"#{RASP} input").fill(query)
        expect(locate_episodes(page, RASP)).to_have_count(expected_count)
    page.locator(f"#{LOGIC} select[name=run]").select_option(label="shortcut")
    for query, expected_count in (("hard shortcut", 2), ("hard zzz", 0), ("shortcut hard", 2)):
        page.locator(f"#{LOGIC} input").fill(query)
        expect(locate_episodes(page, LOGIC)).to_have_count(expected_count)


def test_search_matches_quoted_phrases_and_skips_the_prompt(page):
    game = engine.load(FOG)
    expected_count = sum(game.task(index).facets["d"] == "4" for index in range(6))
    page.locator(f"#{FOG} select[name=run]").select_option(label=LATE)
    page.locator(f"#{FOG} input").fill('"d 4"')
    expect(locate_episodes(page)).to_have_count(expected_count)
    prompt_words = game.prompt(game.task(0))[0]["content"].split()[:6]
    page.locator(f"#{FOG} input").fill(f'"{" ".join(prompt_words)}"')
    expect(locate_episodes(page)).to_have_count(0)


def test_show_more_moves_the_focus_to_the_first_new_episode(page):
    page.locator(f"#{FOG} .show-more").press("Enter")
    expect(locate_episodes(page).nth(15).locator("summary").first).to_be_focused()
    page.keyboard.press("Enter")
    expect(locate_episodes(page).nth(15)).to_have_attribute("open", "")


def test_the_page_follows_the_preferred_color_scheme(page):
    def measure_lightness(selector, name):
        color = page.evaluate(f"getComputedStyle(document.querySelector('{selector}')).{name}")
        return sum(map(int, color.strip("rgb()").split(","))) / 765

    assert measure_lightness("section", "backgroundColor") > 0.9
    assert measure_lightness("svg text", "fill") < 0.2
    page.emulate_media(color_scheme="dark")
    assert measure_lightness("section", "backgroundColor") < 0.2
    assert measure_lightness("svg text", "fill") > 0.8


def test_a_phone_shows_whole_names_in_readable_text_without_horizontal_scrolling(page):
    page.set_viewport_size({"width": 390, "height": 800})
    min_font_size, width = page.evaluate(
        """() => {
          for (const element of document.querySelectorAll("details")) element.open = true;
          const texts = [...document.querySelectorAll("main *")].filter((e) => !e.children.length);
          const sizes = texts.map((text) => parseFloat(getComputedStyle(text).fontSize));
          return [sizes.reduce((a, b) => Math.min(a, b)), document.documentElement.scrollWidth];
        }"""
    )
    assert (min_font_size >= 11, width) == (True, 390)
    expect(locate_episodes(page, DP).first.locator("summary > small").first).to_be_visible()
    for name in (EARLY, LATE):
        expect(page.locator("#leaderboard td.name", has_text=name).first).to_be_visible()
