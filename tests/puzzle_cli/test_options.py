import pytest

import engine
from puzzle_cli.options import parse_settings

DP, FOG = "dynamic-programming", "vf-thick-fog"


def test_settings_are_bare_for_one_id_and_keyed_for_several():
    assert parse_settings(["vf_thick_fog", FOG], '{"d": 5}') == {FOG: {"d": 5}}
    assert parse_settings([FOG], '{"vf-thick-fog": {"d": 5}}') == {FOG: {"d": 5}}
    assert parse_settings([DP, FOG], '{"vf_thick_fog": {"d": 5}}') == {DP: {}, FOG: {"d": 5}}
    assert list(parse_settings(None, None)) == list(engine.IDS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{d: 5}", "not valid JSON"),
        ("5", "expected a JSON object"),
        ('{"d": 5}', "Key the settings by id"),
        ('{"transformerpuzzles": {}}', "not one of the environments being run"),
        ('{"vf-thick-fog": 5}', "must be a JSON object"),
        ('{"vf-thick-fog": {}, "vf_thick_fog": {}}', "named twice"),
    ],
)
def test_invalid_settings_are_refused(text, message):
    with pytest.raises(ValueError, match=f"^-a: .*{message}"):
        parse_settings([DP, FOG], text)
