"""docs/gallery.md shows real tasks. To write it again: `python -m tests.test_gallery`."""

import re
import textwrap
from pathlib import Path

import engine

PAGE = Path(__file__).parents[1] / "docs" / "gallery.md"
OPENING = """# Gallery

These are parts of real tasks: the first of each game at three levels. To play a whole one:

```sh
puzzles play logic-puzzle-solver -a '{"level": 12}'
```
"""
LINES_SHOWN, WIDTH = 4, 90
# Each game's levels, what its depth counts, and the parts of its prompt that are the task's own.
GAMES = {
    "logic-puzzle-solver": ((2, 12, 20), "steps", r"^\d+\. .*"),
    "dynamic-programming": ((0, 12, 24), "states", r"^(?:Item|Capacity).*"),
    "transformerpuzzles": (
        (0, 5, 10),
        "heads",
        r"^(?:At each|\d\. |Budget|Input: '|Expected: \[0).*",
    ),
    "vf-thick-fog": (
        (0, 5, 10),
        "samples",
        r"x and y from .*?\.|(?:In this game )?d is .*?\.|Your budget .*?\d+",
    ),
}


def extract_excerpt(prompt, pattern):
    lines = re.findall(pattern, prompt, re.MULTILINE)
    if (extra := len(lines) - LINES_SHOWN) > 0:
        lines[LINES_SHOWN - 2 : -1] = [f"[{extra + 1} more]"]
    return "\n".join(textwrap.shorten(line, WIDTH, placeholder=" ...") for line in lines)


def render_gallery():
    parts = [OPENING]
    for env, (levels, unit, pattern) in GAMES.items():
        parts.append(f"## [{env}]({env}.md)\n")
        for level in levels:
            game = engine.load(env, level=level)
            task = game.task(0)
            shown = extract_excerpt(game.prompt(task)[-1]["content"], pattern)
            assert shown
            depth = f"{game.depth(task):,.0f}"
            parts.append(f"Level {level} ({unit}: {depth})\n\n```text\n{shown}\n```\n")
    return "\n".join(parts)


def test_gallery_matches_the_generated_tasks():
    assert PAGE.read_text(encoding="utf-8") == render_gallery()


if __name__ == "__main__":
    PAGE.write_text(render_gallery(), encoding="utf-8")
