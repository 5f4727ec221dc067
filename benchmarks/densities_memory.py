"""Peak memory beyond the input and the output, for each kind of law at 10^7 points. Linux only."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from calls_speed import megabytes

import bulktail as bt

SAVED = Path(__file__).parents[1] / "tests" / "saved" / "v1"
POINTS, TIME = 10**7, 0.4


def report(name: str, function: Callable[..., np.ndarray], *arguments: object) -> np.ndarray:
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, began = megabytes("VmRSS"), time.process_time()
    result = function(*arguments)
    extra = max(megabytes("VmHWM") - before - result.nbytes / 1e6, 0)
    print(f"{name:24}{extra:5.0f} MB{time.process_time() - began:6.1f} CPU s", flush=True)
    return result


if __name__ == "__main__":
    for kind in ("lattice", "atoms", "free", "mlp"):
        law = bt.load(SAVED / f"{kind}.safetensors")
        x = report(f"{kind} sample", law.sample, POINTS, TIME, 0)
        for name in ("pdf", "logpdf", "chf"):
            report(f"{kind} {name}", getattr(law, name), x, TIME)
        marginal, q = law.marginal(0, TIME), np.linspace(0.1, 0.9, POINTS)
        levels = report(f"{kind} marginal ppf", marginal.ppf, q)
        report(f"{kind} marginal isf", marginal.isf, q)
        for name in ("cdf", "sf", "pdf"):
            report(f"{kind} marginal {name}", getattr(marginal, name), levels)
