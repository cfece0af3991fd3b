"""Mutation of one value of a JSON document, for tests of file readers."""

import json

JUNK_VALUES = [None, -1, 10**400, float("nan"), "x", [], {}, [1], {"a": None}]


def iterate_slots(value):
    """Yield each container in `value`, with each of its keys."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from iterate_slots(value[key])


def replace_value(text, position, replacement):
    """Return the JSON `text` with the value at `position`, modulo their number, replaced."""
    document = json.loads(text)
    slots = list(iterate_slots(document))
    container, key = slots[position % len(slots)]
    container[key] = replacement
    return json.dumps(document)
