"""Every turn of all four games under skyrl-gym 0.4. Import this module in SkyRL's entry point."""

import skyrl_gym
from puzzle_reward import build_reply
from skyrl_gym.envs.base_text_env import BaseTextEnv

import engine
from engine.taskfile import open_task


class PuzzleEnv(BaseTextEnv):
    def __init__(self, env_config, extras):
        super().__init__()
        game, task = open_task(extras)
        self.env = engine.Env(game)
        self.env.reset(options={"task": task})

    def step(self, action):
        response, reward, terminated, _, info = self.env.step(build_reply(action))
        metrics = info.get("metrics", {})
        return {"observations": response, "reward": reward, "done": terminated, "metadata": metrics}


skyrl_gym.register("puzzles", entry_point=PuzzleEnv)
