"""The poster's method: one tanh network of space and time, trained on an equation's residual."""

from bulktail.densities.mlp.adam_lbfgs import train_adam_lbfgs
from bulktail.densities.mlp.chf_loss import ChfLoss
from bulktail.densities.mlp.loss import Emphasis
from bulktail.densities.mlp.network import MlpNetwork
from bulktail.densities.mlp.pdf_loss import PdfLoss
from bulktail.densities.mlp.perceptron import Perceptron
from bulktail.densities.mlp.training import Schedule, train

__all__ = [
    "ChfLoss",
    "Emphasis",
    "MlpNetwork",
    "PdfLoss",
    "Perceptron",
    "Schedule",
    "train",
    "train_adam_lbfgs",
]
