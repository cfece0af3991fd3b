import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.search.posterior import ImpossibleEvidenceError, Posterior
from engine.search.rules import Cell
from tests.engine.search.oracles import compute_dense_posterior


@st.composite
def generate_episodes(draw):
    target_range, d_min = draw(st.integers(0, 7)), draw(st.integers(0, 3))
    d_max = d_min + draw(st.integers(0, 3))
    d = draw(st.integers(d_min, d_max))
    coordinate = st.integers(-target_range, target_range)
    tx, ty = draw(coordinate), draw(coordinate)
    pings = draw(st.lists(st.tuples(coordinate, coordinate, st.integers(-d, d)), max_size=12))
    return target_range, d_min, d_max, [(x, y, abs(x - tx) + abs(y - ty) + e) for x, y, e in pings]


@given(generate_episodes())
def test_every_query_matches_dense_enumeration(episode):
    target_range, d_min, d_max, _ = episode
    posterior, joint = Posterior(*episode), compute_dense_posterior(*episode)
    dense = joint.sum(axis=0)
    line = range(-target_range, target_range + 1)

    assert np.allclose([[posterior.probability(x, y) for y in line] for x in line], dense)
    assert np.allclose(
        posterior.grid(Cell(-target_range, -target_range), Cell(target_range, target_range)), dense
    )
    assert posterior.candidate_count == np.count_nonzero(dense)
    noise = dict(zip(range(d_min, d_max + 1), joint.sum(axis=(1, 2)), strict=True))
    assert posterior.noise_probabilities() == pytest.approx(noise)
    assert posterior.best()[1] == pytest.approx(dense.max())
    top = posterior.likeliest(4)
    assert np.allclose([probability for _, probability in top], np.sort(dense[dense > 0])[::-1][:4])
    assert all(
        dense[x + target_range, y + target_range] == pytest.approx(probability)
        for (x, y), probability in top
    )
    candidates = np.argwhere(dense) - target_range
    assert posterior.bounds() == (tuple(candidates.min(axis=0)), tuple(candidates.max(axis=0)))


@given(generate_episodes(), st.integers(-10, 40))
def test_only_an_impossible_reading_is_rejected_and_it_leaves_the_state_unchanged(episode, reading):
    *prior, samples = episode
    posterior = Posterior(*episode)
    before = posterior.likeliest(300)
    if compute_dense_posterior(*prior, [*samples, (0, 0, reading)]) is None:
        with pytest.raises(ImpossibleEvidenceError, match=f"reading of {reading} at"):
            posterior.update(0, 0, reading)
        assert (posterior.sample_count, posterior.likeliest(300)) == (len(samples), before)
    else:
        posterior.update(0, 0, reading)
        assert posterior.sample_count == len(samples) + 1


@pytest.mark.parametrize("samples", [[], [(1, 2, 4)]])
def test_blocks_of_a_grid_sum_their_cells(samples):
    dense = np.pad(compute_dense_posterior(3, 0, 1, samples).sum(axis=0), (0, 2))
    blocks = Posterior(3, 0, 1, samples).grid(Cell(-3, -3), Cell(3, 3), step=3)
    assert np.allclose(blocks, dense.reshape(3, 3, 3, 3).sum(axis=(1, 3)))


def test_thousands_of_samples_do_not_underflow():
    samples = [(x, 5, abs(x - 1) + 3 + noise) for x in (-5, 5) for noise in (-9, 9)] * 1000
    assert Posterior(5, 0, 12, samples).best() == ((1, 2), pytest.approx(1))


def test_a_large_board_stores_only_its_candidates():
    Posterior(1, 0, 0, [(0, 0, 0)] * 2)  # compiles
    tracemalloc.start()
    posterior = Posterior(5000, 4, 9)
    assert posterior.probability(7, 7) == 1 / 10_001**2
    posterior.update(0, 0, 4000)
    posterior.best()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert posterior.candidate_count == sum(4 * radius for radius in range(3991, 4010))
    assert peak < 20e6


@pytest.mark.parametrize("miss", [-65_536, -65_535, -512, 256, 32_768, 65_536, 65_537])
def test_a_residual_that_overflows_16_bits_is_rejected(miss):
    posterior = Posterior(20_000, 1, 1, [(20_000, 20_000, -1)])
    for probe, distance in ((-20_000, 80_000), (20_000, 0)):
        posterior.update(probe, probe, distance - 1)
        with pytest.raises(ImpossibleEvidenceError):
            posterior.update(probe, probe, distance + miss)


def test_a_copy_is_independent_of_the_original():
    first = Posterior(5, 1, 2, [(5, 5, 9)])
    second = first.copy()
    for reading in (10, 8):
        second.update(5, 5, reading)
    first.update(5, -5, 9)
    assert first.likeliest(99) == Posterior(5, 1, 2, [(5, 5, 9), (5, -5, 9)]).likeliest(99)
    assert second.likeliest(99) == Posterior(5, 1, 2, [(5, 5, r) for r in (9, 10, 8)]).likeliest(99)


def test_an_invalid_argument_is_named_in_the_error():
    with pytest.raises(ValueError, match="d_min <= d_max"):
        Posterior(5, 3, 2)
    with pytest.raises(ValueError, match="target_range"):
        Posterior(10**6, 0, 2)
    with pytest.raises(ValueError, match="outside the board"):
        Posterior(5, 0, 2).update(6, 0, 3)
    with pytest.raises(ImpossibleEvidenceError):
        Posterior(5, 0, 2).update(0, 0, 10**30)
    assert Posterior(5, 0, 2).probability(10**30, 0) == 0
