"""The keys of `network` and `model`."""

from dataclasses import dataclass
from typing import Any

from zerojax.keys import Idle, every_key, free_keys, key


def _keeps_board(network: "NetworkConfig") -> bool | None:
    """Returns whether the network's tower keeps a board, or None if it is no `Architecture`."""
    from zerojax.networks.building import architecture_of

    architecture = architecture_of(network)
    return architecture.keeps_board if architecture else None


def _observation(game: Any) -> Any:
    from zerojax.envs.registry import observation_spec

    return observation_spec(game)


_OWN_NETWORKS = Idle(
    lambda agent_class: agent_class.has_own_trainer,
    "the {env.name} agent's networks do not read it",
)
_NO_TOWER = Idle(
    lambda network, agent_class: not agent_class.has_own_trainer and _keeps_board(network) is None,
    "{network.name} does not read it",
)
_NO_BOARD = Idle(
    lambda network: not _keeps_board(network), "network.name={network.name} keeps no board"
)
_ONLY_FLAT = Idle(lambda network: _keeps_board(network), "only network.name=mlp reads it")
_NO_MODEL = Idle(
    lambda agent_class: agent_class.knows_rules,
    "agent.name={agent.name} learns no model of the game",
)
_NOT_UNROLLED = Idle(lambda model: model.kind == "observation", "only a latent model is unrolled")
_NO_CHANCE = Idle(
    lambda agent_class: not getattr(agent_class, "learns_chance", False),
    "only agent.name=stochastic_muzero reads it",
)
_TRUE_CODES = Idle(lambda model: model.true_codes, "no codes are learned")


@dataclass
class NetworkConfig:
    """AlphaZero's network, or MuZero's representation and the kind and width of its others."""

    name: str = key(
        "resnet",
        "`mlp`, `conv`, `resnet`, `columns`, `axial`, `attention`, `equivariant`, a guest's, or "
        "`my_module:MyNetwork`: an `Architecture`, a `Network`, a `Model` or a `flax.nnx` module.",
    )
    options: dict[str, Any] = free_keys("Keys that a network or model of your own reads.")
    blocks: int = key(
        2, "Blocks in the tower, of two layers each.", least=0, most=256, idle=[_NO_TOWER]
    )
    channels: int = key(
        32, "Channels of a convolution, or units of an MLP layer.", least=1, idle=[_NO_TOWER]
    )
    head_channels: int = key(
        8,
        "Channels that a board keeps when it is flattened.",
        least=1,
        idle=[_OWN_NETWORKS, _NO_TOWER, _NO_BOARD],
    )
    head_width: int = key(
        64,
        "Units of the layer that reads the flattened board.",
        least=1,
        idle=[
            _OWN_NETWORKS,
            _NO_TOWER,
            Idle(
                lambda network, agent_class: agent_class.knows_rules and not _keeps_board(network),
                _NO_BOARD.reason,
            ),
        ],
    )
    downsample: int | None = key(
        None,
        "MuZero's tower for Atari, which first halves a picture four times. This is its blocks at "
        "each size.",
        least=0,
        most=16,
        idle=[_OWN_NETWORKS, _NO_TOWER, _NO_BOARD],
    )
    keypoints: int | None = key(
        None,
        "An `mlp` sees a picture as the places of this many learned colours.",
        least=1,
        most=1024,
        idle=[
            _OWN_NETWORKS,
            _NO_TOWER,
            _ONLY_FLAT,
            Idle(
                lambda game: _observation(game).ndim != 3,
                "{env.name} shows no picture [H, W, planes]",
            ),
        ],
    )
    towers: str = key(
        "shared",
        "Whether policy and value share a tower.",
        among=("shared", "separate"),
        idle=[
            _OWN_NETWORKS,
            _NO_TOWER,
            Idle(lambda network: not network.value_head, "network.value_head is false"),
        ],
    )
    global_pooling: bool = key(
        False,
        "Every other block adds a bias from the mean and maximum over the board.",
        idle=[
            _OWN_NETWORKS,
            _NO_TOWER,
            _NO_BOARD,
            Idle(
                lambda network, model, agent_class: (
                    not network.blocks and (agent_class.knows_rules or not model.blocks)
                ),
                "the tower has no blocks",
            ),
        ],
    )
    value_head: bool = key(
        True, "Without one, every value is 0 and only the policy trains.", idle=[_NO_TOWER]
    )
    norm: str = key(
        "none",
        "Batch norm is taken across devices.",
        among=("none", "batch", "layer"),
        idle=[_OWN_NETWORKS, _NO_TOWER],
    )
    activation: str = key(
        "relu",
        "`relu` follows each block's sum, as in AlphaZero. `swish` is the hard swish, and comes "
        "before each layer, so that nothing acts on the sum.",
        among=("relu", "swish"),
        idle=[_OWN_NETWORKS, _NO_TOWER],
    )
    dtype: str = key(
        "float32",
        "For compute. Weights are float32.",
        among=("float32", "bfloat16"),
        idle=[_NO_TOWER],
    )
    standardise: bool = key(
        False,
        "Scale each real-valued input, or each plane, by its running mean and deviation.",
        idle=[
            _OWN_NETWORKS,
            _NO_TOWER,
            Idle(lambda game: _observation(game).dtype == bool, "{env.name} shows only booleans"),
        ],
    )
    line_length: int = key(
        0,
        "For n-in-a-row games, n: adds planes that count open lines. 0 adds none.",
        least=0,
        most=25,
        idle=[_OWN_NETWORKS, _NO_TOWER],
    )
    centre_plane: int | None = key(
        None,
        "`mlp`: show a board as seen from the cell that this plane marks.",
        least=0,
        idle=[_OWN_NETWORKS, _NO_TOWER, _ONLY_FLAT],
    )


@every_key(idle=[_NO_MODEL])
@dataclass
class ModelConfig:
    """MuZero's learned model. AlphaZero has none."""

    kind: str | None = key(
        None,
        "What the dynamics predicts: the next observation, or a hidden state as in the paper. "
        "By default the first, if the game is `solvable` and its observations are boolean.",
        among=("latent", "observation", "plain_latent"),
        of_weights=True,
    )
    blocks: int = key(1, "Blocks in the dynamics network.", least=0, most=256)
    unroll: int = key(
        5, "Moves that training follows in the model.", least=1, most=100, idle=[_NOT_UNROLLED]
    )
    memory: int = key(
        0,
        "For one player: the size of a recurrent state that sums up the episode. 0 is none.",
        least=0,
        most=4096,
    )
    memory_steps: int = key(
        8,
        "Steps before a sampled one through which the memory is trained.",
        least=1,
        most=1024,
        idle=[Idle(lambda model: not model.memory, "model.memory is 0")],
    )
    bins: int = key(11, "Points in the supports of value and reward.", least=2, most=10_001)
    value_limit: float | None = key(
        None,
        "The size of values that the support starts with. It stretches to fit larger ones.",
        above=0,
        most=1e9,
    )
    reward_limit: float | None = key(None, "The same for rewards.", above=0, most=1e9)
    reward_weight: float = key(
        1.0,
        "The weight of the reward's loss, and of learning who moves next.",
        least=0,
        traced="unless_zero",
    )
    consistency_weight: float = key(
        0.0, "The weight of EfficientZero's consistency loss.", least=0, idle=[_NOT_UNROLLED]
    )
    reconstruction_weight: float = key(
        0.0,
        "The weight of decoding each real and imagined state into its observation.",
        least=0,
        idle=[_NOT_UNROLLED],
    )
    value_prefix: bool = key(
        False,
        "EfficientZero: an LSTM predicts the sum of the rewards so far, not each reward.",
        idle=[_NOT_UNROLLED],
    )
    symmetric: bool = key(
        False, "The dynamics sees the board turned, so that it learns symmetric actions as one."
    )
    end_threshold: float = key(
        0.9,
        "Search stops where the model gives the game's end a higher chance. 1 never stops.",
        least=0,
        most=1,
    )
    codes: int = key(
        32,
        "Stochastic MuZero: how many outcomes of a move it can tell apart.",
        least=1,
        most=4096,
        idle=[_NO_CHANCE, _TRUE_CODES],
    )
    true_codes: bool = key(
        False,
        "Stochastic MuZero: the game's listed outcomes take the place of learned codes.",
        idle=[_NO_CHANCE],
    )
    coding: str | None = key(
        None,
        "Stochastic MuZero: how a real move gets its code. `surprise` clusters the errors of a "
        "forecast, and is the built-in model's default. `encoder` is the paper's network.",
        among=("surprise", "encoder"),
        of_weights=True,
        idle=[_NO_CHANCE, _TRUE_CODES],
    )
    chance_weight: float = key(
        1.0,
        "Stochastic MuZero: the weight of predicting the code, and of the forecast.",
        least=0,
        traced="unless_zero",
        idle=[_NO_CHANCE],
    )
    commitment_weight: float = key(
        0.05,
        "Stochastic MuZero: of the distance from the encoder's output to its code.",
        least=0,
        traced="unless_zero",
        idle=[
            _NO_CHANCE,
            _TRUE_CODES,
            Idle(
                lambda built_agent: built_agent.config.model.coding != "encoder",
                "only model.coding=encoder reads it",
            ),
        ],
    )
