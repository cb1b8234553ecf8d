"""AlphaZero's and MuZero's networks, and the parts to build your own from."""

from zerojax.integrations.draft.q_networks import QNetwork
from zerojax.networks.convolution import convolve
from zerojax.networks.model import Model, Transition
from zerojax.networks.policy_value import Network
from zerojax.networks.towers import DEVICE_AXIS

__all__ = ["DEVICE_AXIS", "Model", "Network", "QNetwork", "Transition", "convolve"]
