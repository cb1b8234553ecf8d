import csv
import gc
from dataclasses import replace
from datetime import datetime, timedelta

import jax
import numpy as np
from typer.testing import CliRunner

import zerojax
from zerojax.cli.app import app
from zerojax.integrations.draft.dataset import encode
from zerojax.integrations.draft.env import MADE_UP
from zerojax.integrations.draft.league import made_up_league

SMALL = (
    "network.channels=16",
    "selfplay.games=16",
    "train.batch_size=32",
    "train.learning_rate=0.02",
    "train.warmup_updates=0",
    "dqn.steps_per_update=32",
    "dqn.warmup_steps=64",
    "replay.capacity=1024",
    "run.iterations=4",
    "run.checkpoint_every=2",
    "run.devices=2",
    "eval.games=64",
)
_POSITIONS = {1: "bot", 2: "mid", 3: "top", 4: "jng", 5: "sup"}


def small(path, *overrides, preset="draft"):
    return zerojax.load_config(preset, *SMALL, f"data.path={path}", *overrides)


def one(match):
    """As arrays, with no leading axis."""
    return jax.tree.map(lambda x: jax.device_put(x[0]), encode([match], MADE_UP))


def typed(match):
    return [f"{x.champion}:{x.named()['role']}" for x in match.moves]


def renamed(match, old, new):
    moves = tuple(x._replace(champion=new) if x.champion == old else x for x in match.moves)
    return match._replace(moves=moves)


def league(count=100):
    """The first game's red side forfeits its first ban."""
    first, *rest = made_up_league()[:count]
    ban = next(x for x in first.moves if x.side == 1)
    return [renamed(first, ban.champion, None), *rest]


def export(path, matches):
    """As Oracle's Elixir would have them."""
    rows = []
    for hours, match in enumerate(matches):
        for side, name in enumerate(("Blue", "Red")):
            own = [x for x in match.moves if x.side == side]
            row = {"gameid": match.id, "date": datetime(2026, 1, 13) + timedelta(hours=hours)}
            row |= {"game": match.id[-1], "side": name, "teamname": name}
            row |= {"result": int(match.winner == side), "firstPick": int(own[0] == match.moves[0])}
            for kind, moves in {"ban": [0, 1, 2, 6, 7], "pick": [3, 4, 5, 8, 9]}.items():
                row |= {f"{kind}{n}": own[i].champion for n, i in enumerate(moves, 1)}
            picks = [(_POSITIONS[x.slot], x.champion) for x in own if x.slot]
            rows += [row | {"position": x, "champion": y} for x, y in [*picks, ("team", "")]]
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def command(*arguments):
    """What `zerojax` prints for these, in this process."""
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    gc.enable()  # `draft suggest` turns it off
    assert done.exit_code == 0, done.output
    return done.stdout


def constant(trained):
    zeros = jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), trained.variables)
    return replace(trained, variables=zeros)
