"""The config's keys: each one's type, default, range and meaning. Guests add sections to them."""

from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from zerojax.guests import load, registry
from zerojax.keys import free_keys, key

BACKUP_MODES = ("auto", "sequential", "parallel")
MAX_SIMULATIONS = 100_000
OPTIMIZER_KEYS = {
    "adamw": {"b1": "momentum", "b2": "beta2", "weight_decay": "weight_decay"},
    "sgd": {"momentum": "momentum", "weight_decay": "weight_decay"},
}
"""The arguments of the built-in optimisers that come from keys of `train`."""

OPTIMIZER_NUMBERS = (
    *("train.learning_rate", "train.weight_decay", "train.momentum", "train.beta2"),
    *("train.decay_start", "train.warmup_updates", "train.target_tau"),
)
"""The update reads these, and no built-in agent does."""


@dataclass
class EnvConfig:
    """The game."""

    name: str = key(
        "connect_four", "A built-in game, a library such as `gym`, or `my_module:MyGame`."
    )
    size: int | None = key(None, "The board's side, for Go, Hex and Gomoku.", least=3, most=25)
    komi: float | None = key(
        None, "Go: White's extra points; by default 7.5.", least=-361, most=361
    )
    options: dict[str, Any] = free_keys(
        "More arguments for the game's constructor, or Unity's parameters."
    )
    id: str | None = key(None, "Another library's name for the environment, such as `CartPole-v1`.")
    executable: str | None = key(None, "Unity: a built player. Without one, wait for the editor.")
    bins: int | None = key(
        None,
        "Cuts each real-valued action into this many values. By default its policy is a Gaussian.",
        least=2,
        most=1024,
    )
    shrink: int = key(
        1, "Gymnasium and Unity: average pictures over squares of this side.", least=1, most=1024
    )
    history: int | None = key(
        None,
        "Gymnasium: show this many of the latest pictures, and store each as bytes.",
        least=1,
        most=32,
    )
    one_hot: bool | None = key(
        None, "gymnax: false shows a discrete observation as one number. By default it is one-hot."
    )
    spec: str | None = key(
        None, "Gymnasium and Unity: the sensors and actions. Training finds and records them."
    )


@dataclass
class AgentConfig:
    """The algorithm."""

    name: str = key(
        "alphazero", "`alphazero`, `muzero`, `stochastic_muzero`, `dqn`, or `my_module:MyAgent`."
    )
    options: dict[str, Any] = free_keys("Keys that an agent of your own reads.")


@dataclass
class NetworkConfig:
    """AlphaZero's network, or MuZero's representation and the kind and width of its others."""

    name: str = key(
        "resnet",
        "`mlp`, `conv`, `resnet`, `columns`, `axial`, for drafts `embeddings`, or "
        "`my_module:MyNetwork`.",
    )
    options: dict[str, Any] = free_keys("Keys that a network or model of your own reads.")
    blocks: int = key(2, "Blocks in the tower, of two layers each.", least=0, most=256)
    channels: int = key(32, "Channels of a convolution, or units of an MLP layer.", least=1)
    head_channels: int = key(8, "Channels that a board keeps when it is flattened.", least=1)
    head_width: int = key(64, "Units of the layer that reads the flattened board.", least=1)
    downsample: int | None = key(
        None,
        "MuZero's tower for Atari, which first halves a picture four times. This is its blocks at "
        "each size.",
        least=0,
        most=16,
    )
    keypoints: int | None = key(
        None,
        "An `mlp` sees a picture as the places of this many learned colours.",
        least=1,
        most=1024,
    )
    towers: str = key(
        "shared", "Whether policy and value share a tower.", among=("shared", "separate")
    )
    global_pooling: bool = key(
        False, "Every other block adds a bias from the mean and maximum over the board."
    )
    value_head: bool = key(True, "Without one, every value is 0 and only the policy trains.")
    norm: str = key("none", "Batch norm is taken across devices.", among=("none", "batch", "layer"))
    dtype: str = key("float32", "For compute. Weights are float32.", among=("float32", "bfloat16"))
    line_length: int = key(
        0,
        "For n-in-a-row games, n: adds planes that count open lines. 0 adds none.",
        least=0,
        most=25,
    )
    centre_plane: int | None = key(
        None, "`mlp`: show a board as seen from the cell that this plane marks.", least=0
    )


@dataclass
class ModelConfig:
    """MuZero's learned model. AlphaZero has none."""

    kind: str | None = key(
        None,
        "What the dynamics predicts: the next observation, or a hidden state as in the paper. "
        "By default the first, if the game is `solvable` and its observations are boolean.",
        among=("latent", "observation", "plain_latent"),
    )
    blocks: int = key(1, "Blocks in the dynamics network.", least=0, most=256)
    unroll: int = key(5, "Moves that training follows in the model.", least=1, most=100)
    bins: int = key(11, "Points in the supports of value and reward.", least=2, most=10_001)
    value_limit: float | None = key(
        None,
        "The size of values that the support starts with. It stretches to fit larger ones.",
        above=0,
        most=1e9,
    )
    reward_limit: float | None = key(None, "The same for rewards.", above=0, most=1e9)
    reward_weight: float = key(
        1.0, "The weight of the reward's loss, and of learning who moves next.", least=0
    )
    consistency_weight: float = key(0.0, "The weight of EfficientZero's consistency loss.", least=0)
    reconstruction_weight: float = key(
        0.0, "The weight of decoding each real and imagined state into its observation.", least=0
    )
    value_prefix: bool = key(
        False, "EfficientZero: an LSTM predicts the sum of the rewards so far, not each reward."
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
        32, "Stochastic MuZero: how many outcomes of a move it can tell apart.", least=1, most=4096
    )
    true_codes: bool = key(
        False, "Stochastic MuZero: the game's listed outcomes take the place of learned codes."
    )
    chance_weight: float = key(
        1.0, "Stochastic MuZero: the weight of predicting the code.", least=0
    )
    commitment_weight: float = key(
        0.05, "Stochastic MuZero: of the distance from the encoder's output to its code.", least=0
    )


@dataclass
class SearchConfig:
    """The search. `search.*` is for self-play; `play.*` for `eval`, `match`, `rate` and `play`."""

    policy: str = key(
        "gumbel",
        "The search's rules. `my_module:MyPolicy` names your own.",
        among=("gumbel", "puct"),
        importable=True,
    )
    options: dict[str, Any] = free_keys("Keys that a search policy of your own reads.")
    engine: str = key(
        "zerojax",
        "`one_at_a_time` keeps Gumbel search from evaluating a whole round together. `mctx` is the "
        "reference: it also searches below finished games, proves nothing, and keeps one outcome "
        "of a move's chance.",
        among=("zerojax", "one_at_a_time", "mctx"),
    )
    backup: str = key(
        "auto",
        "A level at a time, or a whole path at once. The trees are the same. `auto` is "
        "`sequential` on a CPU, and `parallel` on an accelerator.",
        among=BACKUP_MODES,
    )
    simulations: int = key(
        32, "Simulations a move; self-play needs one or more.", least=0, most=MAX_SIMULATIONS
    )
    samples: int | None = key(
        None,
        "Actions that each node draws from its policy, and chooses among. By default all, or 16 "
        "where they cannot be listed.",
        least=1,
        most=1024,
    )
    wide_share: float = key(
        0.5,
        "Where actions cannot be listed: the share of the root's draws that come from a policy "
        "three times as wide.",
        least=0,
        most=1,
    )
    max_depth: int | None = key(None, "The longest path in a tree.", least=1, most=2**30)
    solve: bool = key(True, "Carry proven results up the tree, in games that allow it.")
    q_values: str = key(
        "raw", "`rescaled` maps each node's Q to [0, 1], as mctx does.", among=("raw", "rescaled")
    )
    prior_temperature: float = key(1.0, "Divides the network's logits.", above=0)
    considered: int = key(
        16, "Gumbel: the root actions that halving starts with.", least=1, most=1024
    )
    value_scale: float = key(0.3, "Gumbel: the weight of Q against the logits (c_scale).", least=0)
    target: str = key(
        "completed_q",
        "Gumbel: what the policy learns. `action` is the search's choice alone.",
        among=("completed_q", "visits", "action"),
    )
    c_puct: float = key(1.5, "PUCT: the exploration constant.", least=0)
    c_base: float | None = key(
        19652.0, "PUCT: c grows by log((N + c_base + 1) / c_base). null keeps it constant.", above=0
    )
    unvisited_value: float = key(-0.1, "PUCT on raw Q: the value of an unvisited move.")
    unvisited_from_parent: bool = key(True, "Add the parent's value to `unvisited_value`.")
    ties: str = key(
        "value",
        "PUCT: which of the most visited moves is played. `first` breaks ties deterministically.",
        among=("value", "random", "first"),
    )
    leaves: int = key(
        1,
        "PUCT, in one game at a time: the leaves that are evaluated together. More are faster, "
        "and prove no results.",
        least=1,
        most=256,
    )
    passing: str = key(
        "free",
        "Go: `settled` passes only if every move fills an own eye, `last_resort` if none is legal.",
        among=("free", "settled", "last_resort"),
    )
    pass_playouts: bool = key(
        False, "Go: value a leaf by a random playout if one of the last two moves was a pass."
    )


@dataclass
class SelfPlayConfig:
    """The games that make the training data."""

    games: int = key(128, "Games in progress, over all devices.", least=1, most=2**20)
    steps: int = key(16, "Moves of each game in one iteration.", least=1, most=2**16)
    random_opening: int = key(
        0,
        "A game starts after 0 to this many random moves, which are not stored.",
        least=0,
        most=1000,
    )
    random_moves: float = key(
        0.0, "The chance of a random move in place of the search's.", least=0, most=1
    )
    dirichlet_alpha: float = key(0.3, "PUCT: the concentration of the root noise.", above=0)
    dirichlet_total: float | None = key(
        None, "PUCT: instead, a concentration that is spread over the legal moves.", above=0
    )
    dirichlet_fraction: float = key(0.25, "PUCT: its share of the root prior.", least=0, most=1)
    sampled_moves: int = key(
        30, "PUCT: a game's first moves are sampled at `temperature`.", least=0, most=2**30
    )
    temperature: float = key(1.0, "PUCT: 1 samples by visits; 0 plays the most visited.", least=0)
    final_temperature: float = key(0.0, "PUCT: the temperature of the later moves.", least=0)
    forced_playouts: float = key(
        0.0, "PUCT: KataGo's k for forced playouts, which the target then omits.", least=0
    )
    fast_share: float = key(
        0.0, "The share of moves that get a short search and no policy target.", least=0, most=0.99
    )
    fast_simulations: int = key(4, "Simulations of a short search.", least=1, most=MAX_SIMULATIONS)
    resign_below: float | None = key(
        None, "Resign when the root and its best move are worth less.", least=-1, most=0
    )
    played_out: float = key(
        0.1, "The share of games with no resigning, which measure its errors.", least=0, most=1
    )


@dataclass
class DataConfig:
    """Recorded games, to learn from in place of self-play."""

    path: str | None = key(
        None,
        "A file from `zerojax selfplay`, an SGF file, or a folder of them. "
        "Drafts need it: files or folders of matches with commas between, or `made-up`.",
    )
    holdout: float = key(
        0.2, "Drafts: the latest share of the games, which training never sees.", least=0, most=0.99
    )
    validation: float = key(
        0.05, "Drafts: the latest share of the rest, which is only measured.", least=0, most=0.5
    )
    validation_until: float = key(
        1.0,
        "Drafts: from this share of the budget on, the validation games are trained on too.",
        least=0,
        most=1,
    )
    half_life: float | None = key(
        None, "Drafts: a match is replayed half as often as one this many games later.", least=1
    )
    latest: int | None = key(None, "Drafts: train on only this many of the latest games.", least=1)
    older: int = key(
        0, "Drafts: add to each epoch this many of the `latest` games before those.", least=0
    )
    sha256: str | None = key(
        None, "Drafts: the run sets it from its games, so that it cannot resume on others."
    )
    demos: str | None = key(
        None, "A Unity `.demo` file, or a folder of them, to fill the replay with before play."
    )
    imitate: bool = key(False, "Learn from `data.demos` alone, with no player.")
    hold_back: int | None = key(
        5, "Imitation is tested on one episode in this many, chosen by `seed`.", least=2
    )


@dataclass
class ReplayConfig:
    """The memory of recent self-play."""

    capacity: int = key(131072, "Frames kept, over all games.", least=1)
    window: float = key(0.5, "Sample only this latest share of all frames so far.", above=0, most=1)
    priority_exponent: float = key(
        0.0, "Draw a frame by this power of its value's error. 0 draws evenly.", least=0, most=2
    )
    importance_exponent: float = key(
        1.0, "How far importance weights undo the priorities' bias.", least=0, most=1
    )


@dataclass
class TrainConfig:
    """The update."""

    batch_size: int = key(256, "Frames in an update, over all devices.", least=1, most=2**20)
    replay_ratio: float = key(4.0, "Frames trained on for each frame played.", above=0, most=1000)
    optimizer: str = key(
        "adamw",
        "AdamW, SGD with momentum, or a function of the learning rate such as `optax:lion`.",
        among=("adamw", "sgd"),
        importable=True,
    )
    optimizer_options: dict[str, Any] = free_keys("More arguments for the optimiser's function.")
    learning_rate: float = key(3e-3, "The peak learning rate.", least=0)
    schedule: str = key(
        "linear",
        "How the rate falls to 0 by the end of the budget. `step` cuts it tenfold, twice. "
        "`my_module:my_function` names your own.",
        among=("constant", "linear", "cosine", "step"),
        importable=True,
    )
    decay_start: float = key(
        0.5, "The share of the budget before the rate falls.", least=0, most=0.99
    )
    warmup_updates: int = key(50, "Updates over which the rate rises from 0.", least=0, most=2**30)
    momentum: float = key(0.9, "SGD's momentum, or Adam's beta 1.", least=0, most=0.9999)
    beta2: float = key(0.99, "Adam's beta 2.", least=0, most=0.99999)
    weight_decay: float = key(1e-2, "On kernels only: decoupled for AdamW, L2 for SGD.", least=0)
    clip_norm: float | None = key(1.0, "The largest norm of the gradient.", above=0)
    policy_weight: float = key(1.0, "The weight of the policy's cross-entropy.", least=0)
    value_weight: float = key(1.0, "The weight of the value's loss.", least=0)
    ownership_weight: float = key(0.0, "Go: of learning who ends with each point.", least=0)
    score_weight: float = key(0.0, "Go: of learning the final margin.", least=0)
    opponent_policy_weight: float = key(0.0, "Of learning the policy of the reply.", least=0)
    value_target: str = key("mix", "What the value learns.", among=("outcome", "search", "mix"))
    value_lambda: float = key(
        0.9, "The mix: 0 is the search's value, 1 the outcome.", least=0, most=1
    )
    discount: float = key(1.0, "For each move.", above=0, most=1)
    horizon: int | None = key(
        None, "Bootstrap after this many moves. By default, look to the game's end.", least=1
    )
    target_period: int | None = key(
        None,
        "Bootstrap from a target network, renewed after this many updates, not from old searches.",
        least=1,
        most=2**30,
    )
    target_tau: float = key(
        1.0, "How far a renewal moves the target network to the newest weights.", above=0, most=1
    )
    reanalyse: float = key(
        0.0, "The share of each batch whose targets come from new searches.", least=0, most=1
    )
    stale_frames: int | None = key(
        None,
        "EfficientZero V2: a reanalysed step this many frames old learns its new search's value, "
        "not the return of an outdated policy.",
        least=0,
    )
    augment: bool = key(True, "Turn each sample by a random symmetry of the game.")
    backprop: bool = key(True, "If false, compute every metric and change no weight.")
    cooldown_batches: int = key(
        0,
        "Batches over which batch-norm statistics are recomputed before play.",
        least=0,
        most=10**6,
    )


@dataclass
class EvalConfig:
    """The match, or the episodes of one player, that show strength during training."""

    every: int = key(
        50, "Iterations between matches, with one more at the end. 0 plays none.", least=0
    )
    opponent: str = key("rollout:32", "`random`, `rollout:N`, or an agent.")
    games: int = key(
        64, "Games in a match, episodes, or the latest drafts trained on.", least=2, most=10**6
    )
    simulations: int = key(
        0, "The learner's, a move. 0 is the network alone.", least=0, most=MAX_SIMULATIONS
    )


@dataclass
class RunConfig:
    """The budget, of which a config has exactly one, and the running."""

    iterations: int | None = key(None, "A budget in iterations.", least=1, most=2**31 - 1)
    frames: int | None = key(None, "A budget in frames, rounded up to whole iterations.", least=1)
    minutes: float | None = key(
        None, "A budget in wall clock, with compilation, over all resumes.", above=0
    )
    checkpoint_every: int = key(
        50, "Iterations between checkpoints, each with a snapshot.", least=1
    )
    devices: int | None = key(
        None,
        "Devices to use. By default all accelerators, or one device for each CPU core.",
        least=1,
        most=4096,
    )
    init_from: str | None = key(None, "An agent whose weights a new run starts from.")
    grow: bool = key(False, "That agent may have a smaller board, fewer blocks or fewer planes.")
    profile: bool = key(False, "At the end, time each phase and write a JAX trace.")
    tracker: str | None = key(None, "`my_module:my_function`, which is given each row of metrics.")
    tracker_options: dict[str, Any] = free_keys("More arguments for the tracker.")


@dataclass
class DistributedConfig:
    """Several hosts. A TPU slice needs none of these. They are not stored with a run."""

    coordinator: str | None = key(None, "`HOST:PORT`, at which process 0 listens for the others.")
    processes: int | None = key(
        None, "How many processes make the run. With 1, no others are sought.", least=1, most=4096
    )
    process_id: int | None = key(None, "Which of them this is, from 0.", least=0)
    timeout: int = key(
        300, "Seconds to wait for every process to start.", least=1, most=24 * 60 * 60
    )
    heartbeat: int = key(
        60,
        "Seconds of silence after which a process counts as lost, and its claim on a folder ends.",
        least=2,
        most=3600,
    )


def _with_guests_sections(cls: Any) -> Any:
    for name, section in registry().sections.items():
        cls.__annotations__[name] = load(section)
        setattr(cls, name, field(default_factory=load(section)))
    return cls


@dataclass
@_with_guests_sections
class Config:
    """Everything that defines a run."""

    seed: int = key(0, "Every random draw of a run derives from it.", least=0, most=2**31 - 1)
    env: EnvConfig = field(default_factory=EnvConfig)
    agent: AgentConfig = field(default_factory=AgentConfig)
    network: NetworkConfig = field(default_factory=NetworkConfig)
    model: ModelConfig = field(default_factory=ModelConfig)
    search: SearchConfig = field(default_factory=SearchConfig)
    play: SearchConfig = field(
        default_factory=partial(SearchConfig, policy="puct", simulations=200)
    )
    selfplay: SelfPlayConfig = field(default_factory=SelfPlayConfig)
    data: DataConfig = field(default_factory=DataConfig)
    replay: ReplayConfig = field(default_factory=ReplayConfig)
    train: TrainConfig = field(default_factory=TrainConfig)
    eval: EvalConfig = field(default_factory=EvalConfig)
    run: RunConfig = field(default_factory=RunConfig)
    distributed: DistributedConfig = field(default_factory=DistributedConfig)

    if TYPE_CHECKING:

        def __getattr__(self, section: str) -> Any:
            """A guest's."""

    @property
    def hosted(self) -> bool:
        """Whether the environment lives outside JAX."""
        return self.env.name in registry().hosts

    @property
    def plays(self) -> bool:
        """Whether the run makes its own data."""
        recorded = self.data.path is not None or self.data.imitate
        return not (recorded or self.env.name in registry().recorded_only)

    @property
    def frames_per_iteration(self) -> int:
        return self.selfplay.games * self.selfplay.steps

    @property
    def mean_simulations(self) -> float:
        """Of a move in self-play."""
        if not self.plays:
            return 0
        share, fast = self.selfplay.fast_share, self.selfplay.fast_simulations
        return share * fast + (1 - share) * self.search.simulations

    @property
    def updates_per_iteration(self) -> int:
        samples = self.train.replay_ratio * self.frames_per_iteration
        return max(1, round(samples / self.train.batch_size))

    @property
    def replay_length(self) -> int:
        """Steps that the replay keeps of each lane."""
        return self.replay.capacity // self.selfplay.games
