"""Counts by hand, for tic-tac-toe: 8 games of 8 moves an iteration, and 16 updates of 16 rows."""

from tests.helpers import MUZERO, tiny
from zerojax.agents.registry import make_agent
from zerojax.runtime.compilation.flops import iteration_flops
from zerojax.training.iteration import state_shapes


def flops(*overrides):
    agent = make_agent(tiny(*overrides))
    return iteration_flops(agent, state_shapes(agent))


def test_alphazero_with_a_convolutional_network():
    first, block = 2 * 9 * (3 * 3 * 2) * 16, 2 * 2 * 9 * (3 * 3 * 16) * 16
    heads = 2 * (9 * 16 * 8 + 72 * 64 + 64 * 9 + 9 * 16 * 1 + 64 * 1)
    forward = first + block + heads
    short = ("selfplay.fast_share=0.5", "selfplay.fast_simulations=2")  # 3 simulations on average
    assert flops("network.name=resnet", "network.blocks=1", *short) == {
        "selfplay": 64 * (1 + 3) * forward,
        "learning": 256 * (3 * forward - first),  # the observation needs no gradient
    }


def test_muzero_with_its_unroll_and_reanalyse():
    plain = (*MUZERO, "model.kind=plain_latent")
    represent, predict = 2 * 18 * 16, 2 * (16 * 64 + 64 * 9 + 64 * 11)
    dynamics = 2 * ((16 + 9) * 16 + 16 * (11 + 3))
    search = represent + predict + 4 * (dynamics + predict)
    row = 2 * represent + 3 * (2 * dynamics + 3 * predict)
    assert flops(*plain) == {"selfplay": 64 * search, "learning": 256 * row}

    # A quarter of the rows are searched again at each of their 3 positions.
    again = flops(*plain, "train.reanalyse=0.25", "train.value_target=search")
    assert again["learning"] == 256 * row + 64 * 3 * search
