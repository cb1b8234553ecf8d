"""The `dqn` section of a config."""

from dataclasses import dataclass

from zerojax.keys import key


@dataclass
class DQNConfig:
    """The draft agent. An iteration is an epoch, and a step is one recorded submission."""

    double: bool = key(True, "The online network chooses the action that the target one values.")
    loss: str = key(
        "td",
        "`cross_entropy` is swainBot's comparison model, which only imitates.",
        among=("td", "cross_entropy"),
    )
    conservative_weight: float = key(
        0.0, "Of the extra loss that lifts a recorded move's Q above the other legal ones.", least=0
    )
    temperature: float = key(
        0.1, "Q over this is the policy's logit, in cross-entropies and in search.", least=1e-4
    )
    l2: float = key(0.0, "The weight of half the squared weights in the loss.", least=0)
    dropout: float = key(0.0, "The share of hidden units dropped in training.", least=0, most=0.95)
    ensemble: int = key(
        1, "Networks that learn from the same batches. Q is their mean.", least=1, most=64
    )
    habit_weight: float = key(
        0.0, "Of a move's recent log frequency at its step, as a bonus to the logit.", least=0
    )
    eras: int = key(
        10, "`embeddings`: points in time, each with its own taste in champions.", least=1, most=256
    )
    shuffle: float = key(
        1.0, "The chance that a replay reorders a match's interchangeable moves.", least=0, most=1
    )
    warmup_steps: int = key(0, "Steps before the first update.", least=0, most=2**30)
    steps_per_update: int = key(1, "Steps between updates.", least=1, most=2**20)
    halve_every: int | None = key(
        None, "Epochs between halvings of the learning rate.", least=1, most=2**30
    )
    least_learning_rate: float = key(1e-8, "Halving stops here.", least=0)
    mask: bool = key(True, "Without the mask, training learns the rules from penalties.")
    propose_after: int | None = key(
        None, "Steps before the learner proposes moves too. null is never.", least=0, most=2**30
    )
    epsilon: float = key(0.5, "The chance that its move explores, at first.", least=0, most=1)
    epsilon_decay: float = key(0.04, "How far that falls in an epoch.", least=0)
    final_epsilon: float = key(0.1, "Where it stops.", least=0, most=1)
    self_training: int = key(
        0, "Illegal moves kept from 100 drafts against itself, each epoch.", least=0, most=100
    )
    dampen_epochs: int = key(0, "Epochs in which every reward is read as 0.", least=0, most=2**30)
    dampen_after: int = key(0, "Epochs before those.", least=0, most=2**30)
    patience: int | None = key(
        None, "Stop after this many measurements with no new best validation top-5.", least=1
    )
    recorded_reward: float = key(0.5, "For a recorded move.")
    proposed_reward: float = key(-0.5, "For another legal move.")
    illegal_reward: float = key(-10.0, "For an illegal one.")
    win_reward: float = key(5.0, "Added to the winner's last move.")
    loss_reward: float = key(2.5, "Added to the loser's.")
