"""An animation that needs no script and no network, and that prints as a still."""

import base64
import html
import io
from collections.abc import Callable

import matplotlib.pyplot as plt
from IPython.display import display
from matplotlib.figure import Figure
from PIL import Image

from bulktail.book.outputs import NOT_COMPARED

_DPI = 100
_COLOURS = 48
_FRAME_MS, _LAST_FRAME_MS = 160, 1500


def animation(fig: Figure, draw: Callable[[int], object], frames: int, *, alt: str) -> None:
    """Show `fig` after each of `draw(0)` ... `draw(frames - 1)`, and close it.

    Print, and a reader who has asked for less motion, get the last frame.
    """
    images: list[Image.Image] = []
    # The last frame comes first, to fix the layout and the palette for them all.
    for frame in reversed(range(frames)):
        draw(frame)
        fig.savefig(png := io.BytesIO(), format="png", dpi=_DPI)
        fig.set_layout_engine("none")
        image = Image.open(png).convert("RGB")
        palette = images[-1] if images else None
        method = Image.Quantize.MAXCOVERAGE
        images.insert(0, image.quantize(_COLOURS, method, 0, palette, Image.Dither.NONE))
    plt.close(fig)
    durations = [_FRAME_MS] * (frames - 1) + [_LAST_FRAME_MS]
    gif = _encoded(
        images[0], "gif", save_all=True, append_images=images[1:], duration=durations, loop=0
    )
    still = _encoded(images[-1], "png")
    page = (
        f"{NOT_COMPARED}<details open><summary>Animation</summary><picture>"
        '<source media="print, (prefers-reduced-motion: reduce)" '
        f'srcset="data:image/png;base64,{still}">'
        f'<img src="data:image/gif;base64,{gif}" alt="{html.escape(" ".join(alt.split()))}">'
        "</picture></details>"
    )
    display({"text/html": page, "image/png": still, "text/plain": "<Animation>"}, raw=True)


def _encoded(image: Image.Image, kind: str, **options: object) -> str:
    image.save(file := io.BytesIO(), kind, **options)
    return base64.b64encode(file.getvalue()).decode()
