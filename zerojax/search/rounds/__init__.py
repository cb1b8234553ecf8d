"""Gumbel search by rounds: one network call for each round of sequential halving.

A round visits each surviving root move once. Those visits lie in different subtrees, so they do
not depend on each other, and all their leaves are evaluated together. A *walker* is one visit.
Shapes use `B` for lanes, `N` for nodes, `A` for actions and `W` for the walkers of a round.
"""
