"""Gumbel search as Danihelka and others (2022) describe it, in plain Python, for one tree."""

import math

import numpy as np
from scipy.special import softmax


class Node:
    def __init__(self, state, logits, value, reward=0.0, discount=1.0):
        self.state, self.logits, self.reward, self.discount = state, logits, reward, discount
        self.raw_value, self.returns, self.children = value, [], {}

    @property
    def q(self):
        return self.reward + self.discount * np.mean(self.returns)

    @property
    def visits(self):
        every = range(len(self.logits))
        return np.array([len(self.children[a].returns) if a in self.children else 0 for a in every])

    def sigma_q(self, rescale):
        """Equations 8, 10 and 33."""
        prior, visits, tried = softmax(self.logits), self.visits, list(self.children)
        q = [self.children[a].q for a in tried]
        mean = np.average(q, weights=prior[tried]) if tried else 0
        completed = np.full(len(prior), (self.raw_value + visits.sum() * mean) / (1 + visits.sum()))
        completed[tried] = q
        if rescale:
            completed = (completed - completed.min()) / max(np.ptp(completed), 1e-8)
        return (50 + visits.max()) * 0.1 * completed


def search(step, root, noise, considered, simulations, *, rescale=True, max_depth=math.inf):
    """Algorithm 2. Returns the action and the improved policy.

    `step(state, action)` makes a Node. The root must have `considered` legal moves or more.
    """

    def visit(node, action, depth):
        if action not in node.children:
            child = node.children[action] = step(node.state, action)
            sample = child.raw_value
        elif (child := node.children[action]).discount == 0 or depth == max_depth:
            sample = child.raw_value
        else:  # equation 14
            shortfall = softmax(child.logits + child.sigma_q(rescale))
            shortfall -= child.visits / (1 + child.visits.sum())
            sample = visit(child, int(shortfall.argmax()), depth + 1)
        child.returns.append(sample)
        return child.reward + child.discount * sample

    def ranked(actions):
        scores = noise + root.logits + root.sigma_q(rescale)
        return sorted(actions, key=lambda a: -scores[a])

    survivors, left = ranked(range(len(noise)))[:considered], simulations
    while left:
        visits = max(1, simulations // (max(1, math.ceil(math.log2(considered))) * len(survivors)))
        for _ in range(visits):
            if 0 < left < len(survivors):
                survivors = ranked(survivors)[:left]
            for action in survivors[:left]:
                root.returns.append(visit(root, action, 1))
                left -= 1
        if left:
            survivors = ranked(survivors)[: max(2, len(survivors) // 2)]
    return ranked(survivors)[0], softmax(root.logits + root.sigma_q(rescale))
