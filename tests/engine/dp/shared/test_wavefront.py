from hypothesis import given
from hypothesis import strategies as st

from engine.dp.shared.wavefront import Aligner, SearchLimits, encode_string, split_into_chunks
from tests.engine.dp import oracles

TEXT = st.text("abc", max_size=12)
LIMITS = st.builds(SearchLimits, st.integers(1, 4), st.integers(0, 4), st.booleans())


@given(TEXT, TEXT, st.booleans())
def test_unlimited_search_is_exact(a, b, backwards):
    full = SearchLimits(backwards=backwards)
    assert Aligner(encode_string(a), encode_string(b), allow_substitution=True).compute_cost(
        full
    ) == oracles.compute_edit_distance(a, b)
    common = Aligner(
        encode_string(a), encode_string(b), allow_substitution=False
    ).find_common_subsequence(full)
    assert len(common) == oracles.compute_lcs_length(a, b)


@given(TEXT, TEXT, LIMITS)
def test_limited_search_returns_valid_alignment(a, b, search):
    assert Aligner(encode_string(a), encode_string(b), allow_substitution=True).compute_cost(
        search
    ) >= oracles.compute_edit_distance(a, b)
    aligner = Aligner(encode_string(a), encode_string(b), allow_substitution=False)
    common = aligner.find_common_subsequence(search)
    assert oracles.is_subsequence(common, a) and oracles.is_subsequence(common, b)
    assert aligner.compute_cost(search) == len(a + b) - 2 * len(common)


def test_band_excludes_distant_diagonals():
    aligner = Aligner(
        encode_string("xxxABCDE"), encode_string("ABCDEyyy"), allow_substitution=False
    )
    assert [aligner.find_common_subsequence(SearchLimits(band=band)) for band in (2, 3)] == [
        "",
        "ABCDE",
    ]


def test_chunks_cover_both_strings():
    a, b = "abc" * 900, "xy" * 7
    firsts, seconds = zip(*split_into_chunks(a, b), strict=True)
    assert ("".join(firsts), "".join(seconds), len(firsts)) == (a, b, 3)
