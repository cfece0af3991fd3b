"""The state of one episode in progress, which `Env` and `collect_rollouts` share."""

from dataclasses import dataclass

from engine.game import AnyGame, Score, Task
from engine.messages import Message


@dataclass
class Episode:
    game: AnyGame
    task: Task
    messages: list[Message]
    cumulative_reward: float = 0.0
    score: Score | None = None
    """The episode's score, or None until it has ended."""

    def play_turn(self, reply: Message) -> list[Message]:
        """Append `reply`, and return the game's response, which is [] if the game is over."""
        self.messages.append(reply)
        return self.game.respond(self.task, self.messages)

    def append_response(self, response: list[Message]) -> float:
        """Append the game's `response` to the last reply, and return that reply's reward."""
        reward = self._advance_reward(self.game.get_partial_reward(self.task, self.messages))
        self.messages += response
        return reward

    def finalize_score(self) -> tuple[Score, float]:
        """Score the episode, and return the score and the reward that earlier turns did not get."""
        self.score = self.game.score(self.task, self.messages)
        return self.score, self._advance_reward(self.score.reward)

    def _advance_reward(self, cumulative_reward: float) -> float:
        reward = cumulative_reward - self.cumulative_reward
        self.cumulative_reward = cumulative_reward
        return reward
