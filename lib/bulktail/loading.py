"""Open any saved model."""

from bulktail.densities import Law
from bulktail.extremes import Generator
from bulktail.storage import FilePath, ModelFileError, read_model


def load(path: FilePath) -> Law | Generator:
    """The law or generator that `save` wrote to `path`. No code in the file is run."""
    kind, arrays, settings = read_model(path)
    if kind == "law":
        return Law.from_saved(arrays, settings)
    if kind == "generator":
        return Generator.from_saved(arrays, settings)
    raise ModelFileError(f"{path} holds a {kind!r}, which this release does not know: upgrade it")
