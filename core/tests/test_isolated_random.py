import asyncio
import random
from concurrent.futures import ThreadPoolExecutor
from random import getrandbits

import numpy
import pytest

import panelbench

MESSAGES = [{"role": "user", "content": "Move."}]


def draw_numbers():
    return [random.random(), getrandbits(32), numpy.random.rand()]


async def reply_after_drawing(request):
    draw_numbers()
    await asyncio.sleep(0)
    return "move"


async def play_with_a_block_per_step(table, case=None, seed=None):
    for _ in range(3):
        with table.isolated_random(numpy=True):
            table.log("draw", numbers=draw_numbers())
        await table.ask("player", MESSAGES)


async def play_in_one_block(table, case, seed):
    with table.isolated_random(), table.isolated_random(numpy=True):
        for _ in range(3):
            table.log("draw", numbers=draw_numbers())
            await table.ask("player", MESSAGES)


async def play_in_branches(table, case, seed):
    with table.isolated_random(numpy=True):
        await table.together([play_with_a_block_per_step] * 2)
        table.log("draw", numbers=draw_numbers())


async def play_while_another_thread_draws(table, case, seed):
    for _ in range(3):
        with table.isolated_random(numpy=True), ThreadPoolExecutor(1) as executor:
            executor.submit(lambda: (random.choice("abc"), numpy.random.rand())).result()
            table.log("draw", numbers=draw_numbers())
        await table.ask("player", MESSAGES)


def list_draws(run):
    return [number for replay in run.replays() for draw in replay.logged("draw") for number in draw["numbers"]]


@pytest.mark.parametrize("play", [play_with_a_block_per_step, play_in_one_block, play_in_branches])
def test_interleaved_games_have_distinct_reproducible_streams(build_catalog, play):
    catalog = build_catalog(play, games=3)

    run = panelbench.run("toy", policy=reply_after_drawing, catalog=catalog)

    assert panelbench.verify(run, catalog=catalog).passed
    assert len(set(list_draws(run))) == len(list_draws(run)) >= 54


def test_stream_depends_on_the_seed_and_not_on_blocks_or_other_threads(build_catalog):
    def play_and_list_draws(play, seed):
        out = f"{play.__name__}-{seed}"
        return list_draws(
            panelbench.run("toy/a", policy=reply_after_drawing, seed=seed, out=out, catalog=build_catalog(play))
        )

    expected = play_and_list_draws(play_with_a_block_per_step, 0)

    assert play_and_list_draws(play_in_one_block, 0) == expected
    assert play_and_list_draws(play_while_another_thread_draws, 0) == expected
    assert set(play_and_list_draws(play_in_one_block, 1)).isdisjoint(expected)


def test_callers_generators_are_unchanged_between_steps_and_after_an_error(build_catalog):
    async def play_then_raise(table, case, seed):
        await play_in_one_block(table, case, seed)
        with table.isolated_random(numpy=True):
            random.seed(0)
            raise panelbench.NativeError("the library crashed")

    def get_generator_states():
        return random.getstate(), random.choice, numpy.random.get_state()[1].tolist()

    with panelbench.env("toy/a", catalog=build_catalog(play_then_raise)) as env:
        expected = get_generator_states()
        env.reset()
        for _ in range(2):
            env.step("move")
            assert get_generator_states() == expected
        with pytest.raises(panelbench.NativeError):
            env.step("move")
        assert get_generator_states() == expected
