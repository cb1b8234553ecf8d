"""The keys of `selfplay`, `replay` and `train`."""

from dataclasses import dataclass, fields
from typing import Any

from zerojax.agents.settings import OWN_TRAINER
from zerojax.envs.settings import NOT_IF_HOSTED
from zerojax.keys import Idle, free_keys, key
from zerojax.search.settings import NO_SELF_PLAY, Exploration

OPTIMIZERS = ("adamw", "muon", "sgd")


def _optimizer_key(default: float, doc: str, arguments: dict[str, str], **marks: Any) -> Any:
    """Returns a key that is an argument of some built-in optimisers, under these names."""

    def replaced(optimizer: str, option: str) -> Idle:
        return Idle(
            lambda train: train.optimizer == optimizer and option in train.optimizer_options,
            f"the option {option} takes its place",
        )

    only = f"only train.optimizer={' or '.join(arguments)} reads it"
    others = "{train.optimizer} takes its settings from train.optimizer_options"
    reason = others if len(arguments) == len(OPTIMIZERS) else only
    unread = Idle(lambda train: train.optimizer not in arguments, reason)
    idle = [unread, *map(replaced, arguments, arguments.values())]
    return key(default, doc, arguments=arguments, traced="always", idle=idle, **marks)


@dataclass
class SelfPlayConfig(Exploration):
    """The games that make the training data."""

    games: int = key(128, "Games in progress, over all devices.", least=1, most=2**20)
    steps: int = key(
        16, "Moves of each game in one iteration.", least=1, most=2**16, idle=[OWN_TRAINER]
    )
    random_opening: int = key(
        0,
        "A game starts after 0 to this many random moves, which are not stored.",
        least=0,
        most=1000,
        idle=[NO_SELF_PLAY, NOT_IF_HOSTED],
    )
    random_moves: float = key(
        0.0,
        "The chance of a random move in place of the search's.",
        least=0,
        most=1,
        traced="unless_zero",
        idle=[NO_SELF_PLAY],
    )
    resign_below: float | None = key(
        None,
        "Resign when the root and its best move are worth less.",
        least=-1,
        most=0,
        idle=[NO_SELF_PLAY],
    )
    played_out: float = key(
        0.1,
        "The share of games with no resigning, which measure its errors.",
        least=0,
        most=1,
        idle=[
            NO_SELF_PLAY,
            Idle(lambda section: section.resign_below is None, "selfplay.resign_below is not set"),
        ],
    )


@dataclass
class ReplayConfig:
    """The memory of recent self-play."""

    capacity: int = key(131072, "Frames kept, over all games.", least=1)
    window: float = key(
        0.5,
        "Sample only this latest share of all frames so far.",
        above=0,
        most=1,
        traced="unless_zero",
        idle=[Idle(lambda config: not config.plays, "recorded games are all sampled")],
    )
    priority_exponent: float = key(
        0.0,
        "Draw a frame by this power of its value's error. 0 draws evenly.",
        least=0,
        most=2,
        idle=[OWN_TRAINER],
    )
    importance_exponent: float = key(
        1.0,
        "How far importance weights undo the priorities' bias.",
        least=0,
        most=1,
        traced="unless_zero",
        idle=[
            OWN_TRAINER,
            Idle(
                lambda replay: not replay.priority_exponent,
                "replay.priority_exponent is 0, so frames are drawn evenly",
            ),
        ],
    )


@dataclass
class TrainConfig:
    """The update."""

    batch_size: int = key(256, "Frames in an update, over all devices.", least=1, most=2**20)
    replay_ratio: float = key(
        4.0, "Frames trained on for each frame played.", above=0, most=1000, idle=[OWN_TRAINER]
    )
    optimizer: str = key(
        "adamw",
        "AdamW, Muon, SGD with momentum, or a function of the learning rate such as `optax:lion`.",
        among=OPTIMIZERS,
        importable=True,
    )
    optimizer_options: dict[str, Any] = free_keys("More arguments for the optimiser's function.")
    learning_rate: float = key(3e-3, "The peak learning rate.", least=0, traced="always")
    schedule: str = key(
        "linear",
        "How the rate falls to 0 by the end of the budget. `step` cuts it tenfold, twice. "
        "`inverse_sqrt` is `linear` divided by √(1 + updates / 2,000), so a longer run has a lower "
        "rate. `my_module:my_function` names your own.",
        among=("constant", "linear", "inverse_sqrt", "cosine", "step"),
        importable=True,
    )
    decay_start: float = key(
        0.5,
        "The share of the budget before the rate falls.",
        least=0,
        most=0.99,
        traced="always",
        idle=[Idle(lambda train: train.schedule == "constant", "train.schedule is constant")],
    )
    warmup_updates: int = key(
        50, "Updates over which the rate rises from 0.", least=0, most=2**30, traced="always"
    )
    momentum: float = _optimizer_key(
        0.9,
        "The momentum of Muon or SGD, or AdamW's beta 1.",
        {"adamw": "b1", "muon": "momentum", "sgd": "momentum"},
        least=0,
        most=0.9999,
    )
    beta2: float = _optimizer_key(0.99, "AdamW's beta 2.", {"adamw": "b2"}, least=0, most=0.99999)
    weight_decay: float = _optimizer_key(
        1e-2,
        "On kernels only: decoupled for AdamW and Muon, L2 for SGD.",
        dict.fromkeys(OPTIMIZERS, "weight_decay"),
        least=0,
    )
    clip_norm: float | None = key(1.0, "The largest norm of the gradient.", above=0)
    policy_weight: float = key(
        1.0,
        "The weight of the policy's cross-entropy.",
        least=0,
        traced="unless_zero",
        idle=[OWN_TRAINER],
    )
    value_weight: float = key(
        1.0,
        "The weight of the value's loss.",
        least=0,
        traced="unless_zero",
        idle=[
            OWN_TRAINER,
            Idle(lambda network: not network.value_head, "network.value_head is false"),
        ],
    )
    ownership_weight: float = key(
        0.0, "Go: of learning who ends with each point.", least=0, idle=[OWN_TRAINER]
    )
    score_weight: float = key(0.0, "Go: of learning the final margin.", least=0, idle=[OWN_TRAINER])
    opponent_policy_weight: float = key(
        0.0, "Of learning the policy of the reply.", least=0, idle=[OWN_TRAINER]
    )
    value_target: str = key(
        "mix", "What the value learns.", among=("outcome", "search", "mix"), idle=[OWN_TRAINER]
    )
    value_lambda: float = key(
        0.9,
        "The mix: 0 is the search's value, 1 the outcome.",
        least=0,
        most=1,
        traced="unless_zero",
        idle=[
            OWN_TRAINER,
            Idle(lambda train: train.value_target != "mix", "only train.value_target=mix reads it"),
        ],
    )
    discount: float = key(1.0, "For each move.", above=0, most=1)
    horizon: int | None = key(
        None,
        "Bootstrap after this many moves. By default, look to the game's end.",
        least=1,
        idle=[OWN_TRAINER],
    )
    target_period: int | None = key(
        None,
        "Bootstrap from a target network, renewed after this many updates, not from old searches.",
        least=1,
        most=2**30,
    )
    target_tau: float = key(
        1.0,
        "How far a renewal moves the target network to the newest weights.",
        above=0,
        most=1,
        traced="always",
    )
    reanalyse: float = key(
        0.0,
        "The share of each batch whose targets come from new searches.",
        least=0,
        most=1,
        idle=[OWN_TRAINER],
    )
    stale_frames: int | None = key(
        None,
        "EfficientZero V2: a reanalysed step this many frames old learns its new search's value, "
        "not the return of an outdated policy.",
        least=0,
        idle=[
            Idle(
                lambda train: train.value_target == "search", "every step learns a search's value"
            ),
            Idle(lambda train: not train.reanalyse, "train.reanalyse is 0"),
        ],
    )
    augment: bool = key(
        True,
        "Turn each sample by a random symmetry of the game.",
        idle=[
            OWN_TRAINER,
            Idle(lambda game: game.symmetries is None, "{env.name} has no symmetries"),
            Idle(lambda built_agent: built_agent.memory_size, "a stored memory cannot be turned"),
        ],
    )
    backprop: bool = key(True, "If false, compute every metric and change no weight.")
    cooldown_batches: int = key(
        0,
        "Batches over which batch-norm statistics are recomputed before play.",
        least=0,
        most=10**6,
        idle=[OWN_TRAINER],
    )

    @property
    def optimizer_arguments(self) -> dict[str, Any]:
        """The optimiser's options, and for a built-in one the keys that it takes."""
        names = {x.name: x.metadata.get("arguments", {}).get(self.optimizer) for x in fields(self)}
        keys = {argument: getattr(self, name) for name, argument in names.items() if argument}
        return keys | self.optimizer_options
