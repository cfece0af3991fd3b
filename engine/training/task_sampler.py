"""Task selection for one variant of a game, by posterior sampling of the learner's horizon.

Each level has its own sequence of task indices. A task that was prefetched for a level is therefore
still the next one of that level after the horizon has moved away and back.

Tasks of one level can differ so much for a learner that most fresh groups are all solved or all
failed, and have no gradient. A task with a mixed group is likely to have another, so it may be
repeated. Repeats reduce the number of distinct tasks, so their probability is the lowest at which
`TARGET_MIXED_FRACTION` of all groups are expected to be mixed.
"""

import copy
from collections import Counter, deque
from collections.abc import Sequence
from typing import Self

from engine.game import AnyGame, Task
from engine.metrics.horizon import HorizonPosterior
from engine.seeding import derive_seed, rng_from
from engine.training.curriculum_state import CurriculumState, MixedRates, SamplerState
from engine.training.prefetcher import TaskKey

POSTERIOR_SPREAD = 0.8
"""The central fraction of the posterior that is sampled. Its tails yield few mixed groups."""
TARGET_MIXED_FRACTION = 0.8
MIXED_RATE_SMOOTHING = 0.02
"""The weight of the latest group in an exponential moving average."""
FRESH_DRAW_INTERVAL = 8
"""One draw in this many is never a repeat, so that the posterior is still updated."""
START_INDEX_COUNT = 2**40
MAX_TRACKED_REPEATS = 10_000
"""The limit on tracked repeats.

It bounds memory if a caller reports groups without drawing, or the reverse.
"""


class TaskSampler:
    """Selects the tasks of `game.variants[variant]` at `levels`. It is not thread-safe."""

    def __init__(
        self, game: AnyGame, variant: str | None, levels: range, config: CurriculumState
    ) -> None:
        self.posterior = HorizonPosterior(game.levels, config.memory)
        self.env = game.id
        self.variant = variant
        self._game = game.variants[variant]
        self._settings_json = game.settings.model_dump_json()
        self._levels = levels
        self._max_repeats = config.max_repeats
        self._start_indices = {
            level: derive_seed("curriculum", config.seed, variant, level) % START_INDEX_COUNT
            for level in levels
        }
        self._games_by_level: dict[int, AnyGame] = {}
        self._fresh_counts: Counter[int] = Counter()
        self._repeat_queue: deque[Task] = deque(maxlen=MAX_TRACKED_REPEATS)
        self._repeat_counts: dict[str, int] = {}
        """By task id, how often an unfinished task has been queued for a repeat."""
        self._mixed_rates = MixedRates()

    def get_game(self, level: int) -> AnyGame:
        if level not in self._games_by_level:
            self._games_by_level[level] = self._game.at_level(level)
        return self._games_by_level[level]

    def select_next_task(self, number: int) -> Task | TaskKey:
        """Return a task to repeat or the key of a fresh one, for this variant's draw `number`."""
        if self._repeat_queue and number % FRESH_DRAW_INTERVAL:
            return self._repeat_queue.popleft()
        return self._advance_sequence(self._sample_level(number))

    def select_numbered_task(self, number: int) -> TaskKey:
        """Return a key that depends only on `number` and the posterior."""
        return self._build_key(self._sample_level(number), number)

    def select_neighbor_tasks(self, key: TaskKey) -> list[TaskKey]:
        """Return the fresh tasks that would replace `key` if its draw moved by one level."""
        levels = key.level + 1, key.level - 1
        return [self._advance_sequence(level) for level in levels if level in self._levels]

    def copy_position(self) -> Self:
        """Return a sampler whose selections predict this one's without advancing it."""
        duplicate = copy.copy(self)
        duplicate._fresh_counts = self._fresh_counts.copy()
        duplicate._repeat_queue = self._repeat_queue.copy()
        return duplicate

    def record_group(self, task: Task, level: int, outcomes: Sequence[bool]) -> None:
        """Update the posterior with a fresh task's `outcomes`, and queue it if a repeat is due."""
        repeat_count = self._repeat_counts.pop(task.id, 0)
        if not repeat_count:  # a repeat was selected for its outcomes, and would bias the fit
            for is_solved in outcomes:
                self.posterior.record(level, is_solved)
        is_mixed = any(outcomes) and not all(outcomes)
        rates = self._mixed_rates
        if repeat_count:
            rates.repeated += MIXED_RATE_SMOOTHING * (is_mixed - rates.repeated)
        else:
            rates.fresh += MIXED_RATE_SMOOTHING * (is_mixed - rates.fresh)
        if not is_mixed or repeat_count >= self._max_repeats:
            return
        if rng_from(task.id, repeat_count).random() < _compute_repeat_probability(rates):
            self._repeat_queue.append(task)
            self._repeat_counts[task.id] = repeat_count + 1
            if len(self._repeat_counts) > 2 * MAX_TRACKED_REPEATS:
                del self._repeat_counts[next(iter(self._repeat_counts))]

    def get_state(self) -> SamplerState:
        return SamplerState(
            fresh_counts=dict(sorted(self._fresh_counts.items())),
            repeat_queue=[task.to_json() for task in self._repeat_queue],
            repeat_counts=self._repeat_counts,
            mixed_rates=self._mixed_rates,
        )

    def restore_state(self, state: SamplerState) -> list[Task]:
        """Restore the position in `state`, and return the queued tasks for validation."""
        self._fresh_counts = Counter(state.fresh_counts)
        self._repeat_queue.extend(map(self._game.task_from_json, state.repeat_queue))
        self._repeat_counts = state.repeat_counts
        self._mixed_rates = state.mixed_rates
        return list(self._repeat_queue)

    def _sample_level(self, number: int) -> int:
        level = self.posterior.sample_level(number, POSTERIOR_SPREAD)
        return min(max(level, self._levels[0]), self._levels[-1])

    def _advance_sequence(self, level: int) -> TaskKey:
        self._fresh_counts[level] += 1
        return self._build_key(level, self._fresh_counts[level] - 1)

    def _build_key(self, level: int, offset: int) -> TaskKey:
        task_index = self._start_indices[level] + offset
        return TaskKey(self.env, self._settings_json, self.variant, level, task_index)


def _compute_repeat_probability(rates: MixedRates) -> float:
    """Return the probability that a mixed group's task is repeated. Above 1, it is certain."""
    if rates.fresh >= TARGET_MIXED_FRACTION:
        return 0
    repeated_rate = max(rates.repeated, TARGET_MIXED_FRACTION)
    repeated_fraction = (TARGET_MIXED_FRACTION - rates.fresh) / (repeated_rate - rates.fresh)
    return repeated_fraction / TARGET_MIXED_FRACTION  # only mixed groups can supply the repeats
