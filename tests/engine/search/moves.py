"""Helpers that build scripted episodes."""

import json

import engine
from engine.search.rules import Rules


def load_fog(**settings):
    return engine.load("vf-thick-fog", **settings)


def create_rules(target_range, d_min, d_max, max_pings, correct_reward):
    return Rules(
        target_range=target_range,
        d_min=d_min,
        d_max=d_max,
        max_pings=max_pings,
        correct_reward=correct_reward,
    )


def build_reply(content):
    return {"role": "assistant", "content": content}


def build_tool_calls(*arguments, name="ping"):
    calls = [
        {"id": f"c{index}", "type": "function", "function": {"name": name, "arguments": argument}}
        for index, argument in enumerate(arguments)
    ]
    return build_reply(None) | {"tool_calls": calls}


def build_ping(x, y, k=1):
    return build_tool_calls(json.dumps({"x": x, "y": y, "k": k}))


def play_turns(game, task, turns):
    """Return the conversation in which the assistant's messages are `turns`."""
    messages = game.prompt(task)
    for turn in turns:
        messages.append(turn)
        messages += game.respond(task, messages)
    return messages


def parse_results(messages):
    return [json.loads(message["content"]) for message in messages if message["role"] == "tool"]
