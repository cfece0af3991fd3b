"""The env server of verifiers 0.4, whose worker processes rebuild each task from its data."""

import asyncio
from contextlib import suppress

import pytest
import verifiers.v1 as vf
from verifiers.v1.serve import EnvClient, EnvServerPool, env_config_data

import engine
from tests.envs.mock_provider import (
    FOG,
    KEY_VARIABLE,
    MODEL,
    compute_expected_score,
    serve_provider,
)


async def play_on_worker(env, url):
    server_options = {"config_data": env_config_data(env.config)}
    pool = EnvServerPool(server_options, 1, "tcp://127.0.0.1:0", elastic=False)
    broker = asyncio.create_task(pool.run())
    env_client = EnvClient(pool.address)
    client = vf.EvalClientConfig(base_url=url, api_key_var=KEY_VARIABLE)
    try:
        await env_client.wait_for_server_startup()
        data = next(iter(env.taskset)).data.model_dump(mode="json")
        return await asyncio.wait_for(env_client.run(client, MODEL, vf.SamplingConfig(), data), 300)
    finally:
        await env_client.close()
        broker.cancel()
        with suppress(asyncio.CancelledError):
            await broker


def test_a_worker_scores_as_the_engine_does():
    settings = {"split": "train", "seed": 1}
    game = engine.load(FOG, **settings)
    env = vf.load_environment(vf.resolve_env_config({"taskset": {"id": FOG, **settings}}))
    with serve_provider(game.players["optimal"]) as (url, _):
        episode = asyncio.run(play_on_worker(env, url))
    assert episode.ok
    assert episode.traces[0].reward == pytest.approx(compute_expected_score(game).reward)
