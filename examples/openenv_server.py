"""An OpenEnv 0.10 server for all four games. An action is an assistant message.

    python examples/openenv_server.py 8000

A client's `reset()` takes the next task of a curriculum, and `reset(env=ID, settings={...})` the
next task of that game. All sessions share these sequences. The rollouts of a group need one task:
give each of them the same `index` or `seed`.
"""

import itertools
import sys
from collections import defaultdict

import uvicorn
from openenv.core.env_server import Action, Environment, Observation, State, create_fastapi_app

import engine

CURRICULUM = engine.Curriculum({env: {} for env in engine.IDS})
TASK_COUNTERS = defaultdict(itertools.count)


def take_next_index(game):
    """Return the next task index for `game`'s id and settings. A finite game starts over."""
    key = game.id, game.split, repr(game.settings)
    index = next(TASK_COUNTERS[key])
    return index % game.fixed_size if game.fixed_size else index


class Reply(Action):
    message: dict | str


class Response(Observation):
    messages: list[dict]
    """The prompt, or the game's response to the last reply."""
    tools: list[dict] = []
    outcome: str | None = None


class PuzzleEnvironment(Environment):
    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self):
        super().__init__()
        self._env, self._state = engine.Env(CURRICULUM), State()

    def reset(self, seed=None, episode_id=None, env=None, settings=None, index=None):
        if settings and not env:
            raise engine.InputError(f"settings is {settings} without env, expected a game's id too")
        source = engine.load(env, **{"split": "train"} | (settings or {})) if env else CURRICULUM
        if env and seed is None and index is None:
            index = take_next_index(source)
        self._env = engine.Env(source)
        messages, info = self._env.reset(seed=seed, options={"index": index})
        self._state = State(episode_id=episode_id or info["id"])
        return Response(messages=messages, tools=info["tools"])

    def step(self, action, timeout_s=None):
        messages, reward, terminated, _, info = self._env.step(action.message)
        self._state.step_count += 1
        outcome = info.get("outcome")
        return Response(messages=messages, reward=reward, done=terminated, outcome=outcome)

    @property
    def state(self):
        return self._state


app = create_fastapi_app(PuzzleEnvironment, Reply, Response, max_concurrent_envs=256)

if __name__ == "__main__":
    uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]) if sys.argv[1:] else 8000)
