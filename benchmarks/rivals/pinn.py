"""DeepXDE on the Duffing oscillator: a tanh network on the poster's box, Adam and then L-BFGS.

The network is 4 x 32, for quick steps, with scaled inputs and 5,000 points. It stands for the
density itself, which beat its logarithm in short trials. The initial law is built in, so the
residual is the whole loss. Adam has a twentieth of the time, and L-BFGS restarts on fresh points
if it stalls.
The density is cut at 0 and normalised for it, and the clock stops while its error is measured.
"""

import os
import time

import numpy as np
import torch
from duffing_cases import POSTER, error_of, truth
from studies import Record
from torch import Tensor

_CORNER = np.array([4.0, 8.0])
_POINTS = 5_000


def _with_start(p: Tensor, output: Tensor) -> Tensor:
    x, v, t = p.split(1, 1)
    first = torch.exp((1.6 * x * v - x * x - v * v) / 0.72) / (2 * np.pi * 0.6)
    return (1 - t) * first + 0.1 * t * output


def deepxde(seconds: float, seed: int) -> Record:
    """`curve` has the seconds and the error each time that the seconds have grown by half."""
    os.environ["DDE_BACKEND"] = "pytorch"
    import deepxde as dde

    def residual(p: Tensor, f: Tensor) -> Tensor:
        x, v, _ = p.split(1, 1)
        f_x, f_v, f_t = (dde.grad.jacobian(f, p, j=j) for j in range(3))
        flow = v * f_x + (POSTER.force(x) - POSTER.damping * v) * f_v - POSTER.damping * f
        # torch's L-BFGS discards curvature below a fixed threshold, so the loss is scaled up.
        return 1e3 * (f_t + flow - POSTER.noise**2 / 2 * dde.grad.hessian(f, p, i=1, j=1))

    def density(points: np.ndarray, t: float) -> np.ndarray:
        inside = (np.abs(points) <= _CORNER).all(-1)
        values = np.zeros(inside.shape)
        values[inside] = model.predict(np.c_[points[inside], np.full(inside.sum(), t)])[:, 0]
        return values.clip(0) / (values.clip(0).sum() * truth()[0].cell)

    class Clock(dde.callbacks.Callback):
        spent, limit = 0.0, seconds / 20

        def on_epoch_end(self) -> None:
            self.spent += time.perf_counter() - self.resumed
            self.model.stop_training = self.spent >= self.limit
            if self.model.stop_training or self.spent > (1.5 * curve[-1][0] if curve else 1):
                curve.append([self.spent, error_of(density)])
            self.resumed = time.perf_counter()

    dde.config.set_random_seed(seed)
    space, span = dde.geometry.Rectangle(-_CORNER, _CORNER), dde.geometry.TimeDomain(0, 1)
    box = dde.geometry.GeometryXTime(space, span)
    data = dde.data.TimePDE(box, residual, [], _POINTS)
    network = dde.nn.FNN([3, 32, 32, 32, 32, 1], "tanh", "Glorot normal")
    network.apply_feature_transform(lambda p: p * torch.tensor([0.5, 0.3, 2]) - torch.eye(3)[2])
    network.apply_output_transform(_with_start)
    model, clock, curve = dde.Model(data, network), Clock(), []
    model.compile("adam", lr=3e-3, verbose=0)
    clock.resumed = time.perf_counter()
    model.train(10**9, callbacks=[clock], verbose=0)

    clock.limit = seconds
    dde.optimizers.set_LBFGS_options(maxcor=50, maxiter=10**9)
    dde.optimizers.LBFGS_options.update(iter_per_step=100, fun_per_step=125)
    while clock.spent < seconds:
        model.compile("L-BFGS", verbose=0)
        model.train(callbacks=[clock], verbose=0)
        if not model.stop_training:
            # A stalled run returns without a word to the callbacks.
            clock.on_epoch_end()
            data.train_distribution = "pseudo"
            data.resample_train_points()
    steps = int(model.train_state.step)
    return {"work_seconds": clock.spent, "error": curve[-1][1], "curve": curve, "steps": steps}
