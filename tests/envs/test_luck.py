"""A game whose state knows the future is refused, and its honest form is not."""

import jax
import jax.numpy as jnp
import pytest

import zerojax
from tests.helpers import MUZERO, tiny, untrained
from tests.toys import Cycle
from zerojax import InputError
from zerojax.agents.registry import make_agent
from zerojax.envs import check_env
from zerojax.envs.luck import check_luck_is_seen, varies_by_luck
from zerojax.runtime.preparation import check_game


class Calls(Cycle):
    """One player calls ten fair coins, and gets 1 for each right call."""

    num_players, max_steps = 1, 10

    def called(self, state, action, coin, data):
        return state._replace(data=data, rewards=jnp.float32(coin == action)[None])

    def observe(self, state, player):
        return jnp.zeros(8)


class KeepsItsKey(Calls):
    def init(self, key):
        return super().init(key)._replace(data=jax.random.key_data(key))

    def step(self, state, action, key):
        now, later = jax.random.split(jax.random.wrap_key_data(state.data))
        return self.called(state, action, jax.random.bernoulli(now), jax.random.key_data(later))


class TossesAhead(Calls):
    """Its start is always the same, and each step tosses the next one's coin."""

    def step(self, state, action, key):
        return self.called(state, action, state.data, self.toss(key))

    def toss(self, key):
        return jnp.int32(jax.random.bernoulli(key))


class NeedsOrdinaryKeys(TossesAhead):
    def toss(self, key):
        return jnp.int32(jax.random.poisson(key, 0.7) > 0)


class Patience(Calls):
    """Twenty of 52 cards lie face up, so no two deals from ordinary keys look the same."""

    def init(self, key):
        return super().init(key)._replace(data=jax.random.permutation(key, 52))

    def step(self, state, action, key):
        return self.called(state, action, state.data[20] % 2, jnp.roll(state.data, -1))

    def observe(self, state, player):
        return state.data[:20]


class HonestPatience(Patience):
    """The hidden cards are stored in some order, but the next is drawn at random from them."""

    def step(self, state, action, key):
        deck = state.data.at[20:].set(jax.random.permutation(key, state.data[20:]))
        return super().step(state._replace(data=deck), action, key)


class Guess(Cycle):
    """The first player is dealt a coin and waits. The second, who cannot see it, calls it."""

    def init(self, key):
        return super().init(key)._replace(data=jnp.int32(jax.random.bernoulli(key)))

    def step(self, state, action, key):
        ends = state.player == 1
        rewards = ends * jnp.where(action == state.data, 1.0, -1.0) * jnp.array([-1.0, 1.0])
        return state._replace(player=1 - state.player, rewards=rewards, terminated=ends)

    def observe(self, state, player):
        return jax.nn.one_hot(state.data * (player == 0), 8)


class OpenGuess(Guess):
    def observe(self, state, player):
        return jax.nn.one_hot(state.data, 8)


class IdleCoin(Guess):
    """Its coin is never shown, and decides nothing."""

    def step(self, state, action, key):
        return state._replace(player=1 - state.player)

    def observe(self, state, player):
        return jnp.zeros(8)


@pytest.mark.parametrize("game", [KeepsItsKey, TossesAhead, NeedsOrdinaryKeys, Patience, Guess])
def test_luck_that_is_drawn_before_it_is_shown_is_refused(game):
    with pytest.raises(InputError, match="would see the future"):
        check_luck_is_seen(game())


@pytest.mark.parametrize(
    ("game", "varies"), [(HonestPatience, True), (OpenGuess, True), (IdleCoin, False)]
)
def test_luck_that_tells_search_nothing_is_allowed(game, varies):
    check_luck_is_seen(env := game())
    assert varies_by_luck(env) == varies


def test_only_what_searches_in_the_rules_is_refused():
    name = f"{__name__}:Guess"
    alphazero, muzero = (tiny(f"env.name={name}", *x) for x in ((), MUZERO))
    check_game(make_agent(muzero), muzero)
    for refused in (
        lambda: check_game(make_agent(alphazero), alphazero),
        lambda: check_env(make_agent(muzero).env),
        lambda: zerojax.match("rollout:4", "random", game=name),
    ):
        with pytest.raises(InputError, match="hidden_information = True"):
            refused()


def test_a_saved_agent_of_such_a_game_plays_only_without_search(tmp_path):
    saved = untrained(tiny(f"env.name={__name__}:Guess"))
    for refused in (
        lambda: zerojax.match(saved, "random", simulations=4),
        lambda: saved.search(saved.new_game(), simulations=4),
        lambda: zerojax.selfplay(saved, tmp_path / "games.npz", games=2),
    ):
        with pytest.raises(InputError, match="would see the future"):
            refused()
    assert zerojax.match(saved, "random", games=2, simulations=0)["games"] == 2
