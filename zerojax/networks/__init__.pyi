from .architectures import MLP, Architecture, Axial, Columns, ConvNet, ResNet
from .attention import Attention
from .convolution import convolve
from .equivariant import Equivariant
from .layers import DEVICE_AXIS
from .model import Model, StochasticModel, Transition
from .model_parts import LatentParts, ModelParts, ObservationParts, PlainLatentParts
from .policy_value import Network, TowerNetwork
from .tower_model import TowerModel

__all__ = [
    "DEVICE_AXIS",
    "MLP",
    "Architecture",
    "Attention",
    "Axial",
    "Columns",
    "ConvNet",
    "Equivariant",
    "LatentParts",
    "Model",
    "ModelParts",
    "Network",
    "ObservationParts",
    "PlainLatentParts",
    "ResNet",
    "StochasticModel",
    "TowerModel",
    "TowerNetwork",
    "Transition",
    "convolve",
]
