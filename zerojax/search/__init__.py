"""Batched tree search: policies to subclass, and functions that can replace mctx's."""

from zerojax.search.drop_in import backup_mode, gumbel_muzero_policy, muzero_policy
from zerojax.search.gumbel import Gumbel
from zerojax.search.locality import node_local
from zerojax.search.masks import is_legal, mask
from zerojax.search.max_n import RootForEach, StepForEach
from zerojax.search.planner import Decision
from zerojax.search.policy import SearchPolicy
from zerojax.search.puct import PUCT
from zerojax.search.rounds.api import gumbel_by_rounds
from zerojax.search.stochastic import stochastic_muzero_policy
from zerojax.search.tree import ROOT, Backup

__all__ = [
    "PUCT",
    "ROOT",
    "Backup",
    "Decision",
    "Gumbel",
    "RootForEach",
    "SearchPolicy",
    "StepForEach",
    "backup_mode",
    "gumbel_by_rounds",
    "gumbel_muzero_policy",
    "is_legal",
    "mask",
    "muzero_policy",
    "node_local",
    "stochastic_muzero_policy",
]
