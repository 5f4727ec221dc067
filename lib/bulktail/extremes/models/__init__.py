"""The generators, one a file, by the name that `fit_generator` knows them by."""

from bulktail.extremes.model import Model
from bulktail.extremes.models.bulk_tail import BulkTail
from bulktail.extremes.models.ev_gan import EvGan
from bulktail.extremes.models.gan import Gan

MODELS: dict[str, type[Model]] = {"bulk-tail": BulkTail, "ev-gan": EvGan, "gan": Gan}
