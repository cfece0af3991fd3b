"""A leaderboard: entries on one measure, ranked only against those with equal conditions."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import combinations, zip_longest

from engine.evaluation.suites import SUITES
from puzzle_cli.report.comparisons import Comparison, LeaderboardEntry, compare_entries
from puzzle_cli.report.formatting import MISSING
from puzzle_cli.report.run_labels import format_option, list_differing_names


class Measure(Enum):
    SUITE_SCORE = auto()
    HORIZON = auto()
    REWARD = auto()


@dataclass(frozen=True, eq=False)
class Leaderboard:
    name: str
    """The suite's name, or the game's id and the variant."""
    measure: Measure
    measure_name: str
    members: list[LeaderboardEntry]
    """The leaderboard's entries, in any order."""

    @property
    def title(self) -> str:
        return f"{self.name}: {self.measure_name}"

    @property
    def is_primary(self) -> bool:
        """Whether it is a main leaderboard.

        One part of a suite is not, unless it also has runs from outside the suite, or this
        version does not define the suite and therefore has no score for it.
        """
        suites = {entry.results[0].run.metadata.suite for entry in self.members}
        return self.measure is Measure.SUITE_SCORE or not suites <= SUITES.keys()

    @cached_property
    def differing_conditions(self) -> list[str]:
        return list_differing_names(entry.conditions for entry in self.members)

    def describe_conditions(self, entry: LeaderboardEntry) -> str:
        """Return the conditions of `entry` that some other entry does not share."""
        names = self.differing_conditions
        names = [name for name in names if entry.conditions.get(name) is not None] or names
        return ", ".join(format_option(name, entry.conditions.get(name)) for name in names)

    @cached_property
    def groups(self) -> dict[str, list[LeaderboardEntry]]:
        """The entries by their conditions, with the largest group and the highest entry first."""
        groups: dict[str, list[LeaderboardEntry]] = {}
        for entry in sorted(self.members, key=lambda entry: -entry.measurement.sort_key):
            groups.setdefault(self.describe_conditions(entry), []).append(entry)
        return dict(sorted(groups.items(), key=lambda item: (-len(item[1]), item[0])))

    @cached_property
    def entries(self) -> list[LeaderboardEntry]:
        return [entry for group in self.groups.values() for entry in group]

    @cached_property
    def comparisons(self) -> dict[tuple[int, int], Comparison]:
        """Every pair, keyed by increasing indices into `entries`."""
        return {
            (first_index, second_index): compare_entries(first, second)
            for (first_index, first), (second_index, second) in combinations(
                enumerate(self.entries), 2
            )
        }

    def get_comparison(self, first: LeaderboardEntry, second: LeaderboardEntry) -> Comparison:
        low, high = sorted(map(self.entries.index, (first, second)))
        return self.comparisons[low, high]

    def list_ranked_peers(self, entry: LeaderboardEntry) -> list[LeaderboardEntry]:
        """Return the entries that share the conditions of `entry` and have a result."""
        group = self.groups[self.describe_conditions(entry)]
        return [peer for peer in group if peer.measurement.has_estimate]

    def compute_rank_range(self, entry: LeaderboardEntry) -> tuple[int, int]:
        """Return the best and worst rank of `entry` in its group, given significant differences."""
        group = self.list_ranked_peers(entry)
        winners = [self.get_comparison(entry, peer).winner for peer in group if peer is not entry]
        loss_count = sum(winner not in (None, entry) for winner in winners)
        return 1 + loss_count, len(group) - winners.count(entry)

    @property
    def comparability_warning(self) -> str:
        if not self.differing_conditions:
            return ""
        has_versions = "version" in self.differing_conditions
        return (
            f"These runs differ in {', '.join(self.differing_conditions)}. Only runs with equal "
            "conditions are ranked against each other."
            + " Tasks and levels can change between versions."
            * has_versions
        )

    @cached_property
    def verdicts(self) -> list[tuple[str, str]]:
        """For each group of several entries, a statement of the best entry and the evidence."""
        return [
            self._format_verdict(conditions, group)
            for conditions, group in self.groups.items()
            if len(self.list_ranked_peers(group[0])) > 1
        ]

    def _format_verdict(self, conditions: str, group: list[LeaderboardEntry]) -> tuple[str, str]:
        member_count, group = len(group), self.list_ranked_peers(group[0])
        scope = " and ".join(filter(None, [conditions, "a result" * (len(group) < member_count)]))
        suffix = f" among the runs with {scope}." if scope else "."
        ranks = {entry: self.compute_rank_range(entry) for entry in group}
        if best := next((entry for entry in group if ranks[entry] == (1, 1)), None):
            runner_up = next(entry for entry in group if entry is not best)
            evidence = self.get_comparison(best, runner_up).evidence
            return f"{best.label} is best{suffix}", f"Next is {runner_up.label}. {evidence}"
        candidates = [entry for entry in group if ranks[entry][0] == 1]
        first, second, *_ = dict.fromkeys([*candidates, *group])
        evidence = self.get_comparison(first, second).text
        if len(candidates) > 2:
            evidence = f"{len(candidates)} of the {len(group)} runs could be first. {evidence}"
        return f"No run is clearly best{suffix}", evidence

    def _format_rank(self, entry: LeaderboardEntry) -> str:
        if not entry.measurement.has_estimate or len(self.list_ranked_peers(entry)) < 2:
            return MISSING
        return "\u2013".join(dict.fromkeys(map(str, self.compute_rank_range(entry))))

    def iter_rows(self) -> Iterator[tuple[LeaderboardEntry, dict[str, str]]]:
        """Yield each entry with its table cells, by column heading."""
        for conditions, group in self.groups.items():
            for entry, next_entry in zip_longest(group, group[1:]):
                cells = {
                    "Rank": self._format_rank(entry),
                    "Model": entry.label,
                    **({"Conditions": conditions} if conditions else {}),
                    self.measure_name.capitalize(): entry.measurement.label,
                    "95% interval": entry.measurement.interval_label,
                }
                if len(self.groups) < len(self.entries):
                    comparison = next_entry and self.get_comparison(entry, next_entry)
                    cells["Lead over next"] = comparison.difference_label if comparison else MISSING
                yield entry, cells | entry.extra_cells

    @property
    def notes(self) -> list[str]:
        """The caveats that must accompany the table or the figure."""
        entry_notes = [f"{one.label}: {'; '.join(one.notes)}." for one in self.entries if one.notes]
        return list(filter(None, [self.comparability_warning, *entry_notes]))
