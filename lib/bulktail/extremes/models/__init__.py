"""The generators, one a file, by the name that `fit_generator` knows them by."""

from bulktail.extremes.models.ev_gan import EvGan
from bulktail.extremes.models.gan import Gan
from bulktail.extremes.models.shallow import ShallowNetwork

MODELS: dict[str, type[ShallowNetwork]] = {"ev-gan": EvGan, "gan": Gan}
