"""The work of the narrowest beam and band that find an optimal alignment, without a proof."""

from functools import partial
from itertools import count
from typing import Any

from engine.dp.shared.wavefront import Aligner, SearchLimits, encode_string


def count_narrowest_search_states(limit_name: str, p: Any, state_limit: int) -> int | None:
    """Return the states of the first search to reach the optimum as its `limit_name` grows."""
    aligner = Aligner(encode_string(p.a), encode_string(p.b), p.type == "edit_distance")
    optimum = aligner.compute_cost(SearchLimits())
    searches = (SearchLimits(**{limit_name: width}) for width in count(1))
    states = aligner.count_states(next(s for s in searches if aligner.compute_cost(s) == optimum))
    return states if states <= state_limit else None


STATE_COUNTERS = {
    "narrowest beam": partial(count_narrowest_search_states, "lag"),
    "narrowest band": partial(count_narrowest_search_states, "band"),
}
