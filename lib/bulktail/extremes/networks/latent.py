"""What both variational auto-encoders share: a Gaussian code, and the bound on the likelihood."""

import math

from torch import Tensor

from bulktail.extremes.networks.noise import Noise

#: Codes drawn for each row. More than one tightens the bound.
CODES = 4
STEPS = 1500


def gaussian_codes(encoded: Tensor, noise: Noise) -> tuple[Tensor, Tensor]:
    """Codes from an encoder's means and log deviations, and their log prior over log posterior."""
    mean, log_deviation = encoded.repeat(CODES, 1).chunk(2, dim=1)
    normal = noise.normal(*mean.shape)
    codes = mean + log_deviation.exp() * normal
    return codes, (log_deviation + (normal.square() - codes.square()) / 2).sum(1)


def likelihood_bound(log_weights: Tensor) -> Tensor:
    """A lower bound on the mean log likelihood, from each code's log p(x, z) - log q(z | x)."""
    return log_weights.view(CODES, -1).logsumexp(0).mean() - math.log(CODES)
