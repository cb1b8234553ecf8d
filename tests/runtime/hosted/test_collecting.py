"""From turns to the replay's lanes, against the diary that a made-up environment keeps."""

import itertools
import sys
import threading
from collections import defaultdict
from types import SimpleNamespace

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from zerojax import load_config
from zerojax.agents import Step
from zerojax.agents.registry import hosted_env
from zerojax.envs.hosted import Views
from zerojax.envs.spec import Spec
from zerojax.evaluation import host_episodes
from zerojax.evaluation.players import Player
from zerojax.runtime.batches import in_places
from zerojax.runtime.hosted.collecting import Collector
from zerojax.runtime.hosted.episodes import Episodes
from zerojax.runtime.hosted.host import Decisions, Endings, HostEnv, Timers, Turn
from zerojax.runtime.hosted.lanes import Lanes

CONFIG = load_config("cartpole", "selfplay.games=4")
CONFIG.env.spec = str(Spec(((2,),), (3,), 0))
ENV = hosted_env(CONFIG)
STRETCH = 4


class Crowd(HostEnv):
    """Agents skip turns and change ids. Each sees the number of its episode, and of its move."""

    def __init__(self, agents, seed, lengths=None, beside=None):
        self.rng, self.agents = np.random.default_rng(seed), agents
        self.lengths = lengths or (int(self.rng.integers(1, 7)) for _ in itertools.count())
        self.diary, self.ids = (beside.diary, beside.ids) if beside else ([], itertools.count(-2))

    def reset(self):
        self.seats = [self._begin(next(self.ids)) for _ in range(self.agents)]
        return self._turn()

    def step(self, actions):
        for seat, (action,) in zip(self.asking, actions.discrete, strict=True):
            seat.moves.append((action, float(self.rng.integers(-9, 9))))
        return self._turn()

    def close(self):
        pass

    def _begin(self, agent):
        cut = bool(self.rng.integers(2))
        return SimpleNamespace(id=agent, number=None, moves=[], cut=cut, length=None, over=False)

    def _turn(self):
        ending, self.asking = [], []
        for place in self.rng.permutation(self.agents):
            seat = self.seats[place]
            if len(seat.moves) == seat.length:
                seat.over, agent = True, seat.id if self.rng.integers(2) else next(self.ids)
                ending.append(seat)
                seat = self.seats[place] = self._begin(agent)
            if self.rng.random() < 0.7:
                if seat.number is None:
                    seat.number, seat.length = len(self.diary), next(self.lengths)
                    self.diary.append(seat)
                self.asking.append(seat)
        ending += [self._begin(next(self.ids))] * (self.rng.random() < 0.2)  # it never asked
        legal = np.ones((len(self.asking), 3), bool)
        return Turn(
            Endings(*self._rows(ending), np.array([x.cut for x in ending], bool)),
            Decisions(*self._rows(self.asking), (legal,)),
        )

    def _rows(self, seats):
        seen = np.float32([(x.number or 0, len(x.moves)) for x in seats]).reshape(-1, 2)
        reward = np.float32([x.moves[-1][1] if x.moves else 99 for x in seats])
        return np.int64([x.id for x in seats]), (seen,), reward


def choose(_, views):
    (seen,), zeros = views.readings, np.zeros(len(views.moves), np.float32)
    assert (views.moves == seen[:, 1]).all()
    assert (views.memory[:, 0] == views.moves).all()  # so it has followed its own agent
    fields = dict.fromkeys(Step._fields[:12], zeros > 0) | {"reward": zeros}
    action = seen.sum(1).astype(np.int32) % 3
    steps = Step(**fields)._replace(observation=seen, action=action, truncated=views.truncated)
    return steps, views.memory + 1


def collector_of(crowds, lanes, devices=1):
    zeros = np.zeros((lanes, 2))
    blank, _ = choose(0, Views((zeros,), None, np.zeros(lanes, bool), np.zeros(lanes), zeros))
    groups = [Episodes(x, ENV, memory_size=1) for x in crowds]
    return Collector(groups, Lanes(blank, devices, STRETCH), Timers())


def collect(*crowds, lanes, width, devices=1):
    """What each lane was given, and the metrics of each iteration."""
    collector = collector_of(crowds, lanes, devices)
    given, metrics = defaultdict(list), []
    for _ in range(4):
        frames, found = collector.play(lambda *views: in_places(choose, *views, lanes), 20)
        assert 20 <= frames < 20 + max(crowd.agents for crowd in crowds)
        metrics.append(found)
        for block, valid in collector.lanes.drain(width):
            assert block.action.shape == valid.shape == (lanes, width)
            fields = block.action, block.reward, block.terminated, block.truncated
            for place in zip(*np.nonzero(valid), strict=True):
                given[place[0]].append((*block.observation[place], *(x[place] for x in fields)))
    return given, jax.tree.map(lambda *x: sum(x), *metrics)


def steps_of(seat):
    steps = [
        (seat.number, move, action, reward, move == seat.length - 1 and not seat.cut, False)
        for move, (action, reward) in enumerate(seat.moves)
    ]
    last = (seat.number, seat.length, (seat.number + seat.length) % 3, 0, False, True)
    return steps + [last] * (seat.cut and seat.over)


def check_whole_episodes(crowd, given, agents):
    stored = []
    for steps in given.values():
        episodes = [list(run) for _, run in itertools.groupby(steps, lambda step: step[0])]
        for episode in episodes:
            truth = steps_of(crowd.diary[int(episode[0][0])])
            assert episode == (truth[: len(episode)] if episode is episodes[-1] else truth)
            assert len(truth) - len(episode) <= 2
            stored.append(episode[0][0])
    assert len(stored) == len(set(stored))
    assert len(stored) >= len(crowd.diary) - 2 * agents


def check_spliced_episodes(crowd, given, agents):
    """Each move is stored once, before the position that it led to, or that ends a part."""
    moves = [step for steps in given.values() for step in steps if not step[-1]]
    truth = {step for seat in crowd.diary for step in steps_of(seat) if not step[-1]}
    assert len(moves) == len(set(moves))
    assert set(moves) <= truth
    assert len(truth) - len(moves) <= agents * STRETCH  # waiting, or gathering for a splice
    for steps in given.values():
        for (number, move, _, reward, terminated, truncated), after in itertools.pairwise(steps):
            assert terminated or truncated or after[:2] == (number, move + 1)
            assert not truncated or (reward, terminated) == (0, False)


@pytest.mark.parametrize("groups", [1, 2])
@given(st.integers(1, 6), st.integers(1, 6), st.integers(1, 5), st.integers(0, 10**6))
def test_a_lane_holds_episodes_one_after_another(groups, each, lanes, width, seed):
    crowd, agents = Crowd(each, seed), groups * each
    crowds = [crowd, Crowd(each, seed + 1, beside=crowd)][:groups]
    given, metrics = collect(*crowds, lanes=lanes, width=width)
    (check_whole_episodes if agents <= lanes else check_spliced_episodes)(crowd, given, agents)
    over = [seat for seat in crowd.diary if seat.over]
    assert metrics["return"] == (sum(reward for x in over for _, reward in x.moves), len(over))
    assert metrics["game_length"].total == sum(x.length for x in over)


def test_one_half_steps_while_a_search_that_blocks_runs_for_the_other():
    """The first half's step and the second half's search each wait until the other has begun."""
    meeting, searches, interval = threading.Barrier(2), itertools.count(), sys.getswitchinterval()

    class Waiting(Crowd):
        def step(self, actions):
            assert threading.current_thread() is threading.main_thread()
            meeting.wait(timeout=60)
            return super().step(actions)

    def blocking(views, places):
        if next(searches) == 1:
            meeting.wait(timeout=60)
        return choose(0, views)

    first = Waiting(6, 0)
    second = Crowd(6, 1, beside=first)
    frames, _ = collector_of([first, second], lanes=12).play(blocking, 1)
    assert frames == sum(len(seat.moves) for seat in first.diary)
    assert (next(searches), sys.getswitchinterval()) == (2, interval)


def test_rows_keep_their_places_in_batches_of_one_size():
    batches = {}
    found = in_places(batches.setdefault, np.array([10, 20, 30]), np.array([7, 0, 6]), size=3)
    assert {number: x.tolist() for number, x in batches.items()} == {
        0: [20, 10, 10],
        2: [30, 10, 10],
    }
    assert found.tolist() == [10, 20, 30]


def test_more_agents_than_lanes_are_all_learned_from_though_no_episode_ends():
    crowd = Crowd(7, 0, itertools.repeat(10**6))
    given, _ = collect(crowd, lanes=2, width=4)
    check_spliced_episodes(crowd, given, 7)
    assert {step[0] for steps in given.values() for step in steps} == set(range(7))


def test_few_agents_fill_every_lane_and_reach_every_device():
    given, _ = collect(Crowd(1, seed=0), lanes=6, width=4)
    lengths = [len(steps) for steps in given.values()]
    assert len(lengths) == 6
    assert max(lengths) - min(lengths) <= 7
    given, _ = collect(Crowd(2, 0, itertools.repeat(10**6)), lanes=6, width=4, devices=2)
    assert {lane // 3 for lane in given} == {0, 1}


@pytest.fixture
def judge():
    player = Player(lambda states, keys: np.zeros(len(keys), int), deterministic=True)
    agent = SimpleNamespace(config=CONFIG, env=ENV)
    return lambda crowd, n: host_episodes.play_on_host(agent, crowd, player, episodes=n, seed=0)


def test_evaluation_counts_the_first_episodes_to_start_however_long(judge):
    crowd = Crowd(6, 0, itertools.cycle([40, 1, 2]))
    returns, lengths, _ = judge(crowd, 8)
    assert lengths.tolist() == [40, 1, 2, 40, 1, 2, 40, 1]
    assert returns.tolist() == [sum(reward for _, reward in x.moves) for x in crowd.diary[:8]]


def test_evaluation_stops_an_endless_episode(judge, monkeypatch):
    monkeypatch.setattr(host_episodes, "_ENDLESS", 20)
    found = judge(Crowd(3, 0, itertools.cycle([10**9, 3, 20])), 3)
    assert (found.moves.tolist(), found.unfinished.tolist()) == ([20, 3, 20], [True, False, False])
    assert judge(Crowd(2, 0, itertools.repeat(10**9)), 5)[1].tolist() == [20] * 5
