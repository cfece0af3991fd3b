import pytest

import engine
from puzzle_harness.common import iterate_tasks
from tests.envs.mock_provider import DP, FOG


def test_the_ladder_option_cycles_through_the_levels():
    game = engine.load(FOG, seed=1)
    tasks = list(iterate_tasks(game, ladder=True, min_count=game.levels + 1))
    assert [task.level for task in tasks] == [*range(game.levels), 0]
    assert tasks[1] == engine.load(FOG, seed=1, level=1).task(0)
    assert tasks[-1] == engine.load(FOG, seed=1, level=0).task(1)


@pytest.mark.parametrize("settings", [{"level": 1}, {"difficulty_range": [3, 4]}])
def test_the_ladder_option_rejects_settings_that_fix_the_difficulty(settings):
    with pytest.raises(engine.InputError, match=next(iter(settings))):
        iterate_tasks(engine.load(DP, **settings), ladder=True)
