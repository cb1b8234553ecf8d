"""Batched tree search. The two policies here can replace mctx's in any program."""

from zerojax.search.locality import node_local
from zerojax.search.policies import gumbel_muzero_policy, muzero_policy

__all__ = ["gumbel_muzero_policy", "muzero_policy", "node_local"]
