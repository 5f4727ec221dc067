# %% [markdown]
# # Gaussian against Poisson forcing
#
# **Two random loads have the same variance. One is a steady buzz and the other comes in blows.
# Does the structure mind which?** Models often replace the second by the first, because the
# mathematics is easier. We measure what that costs.
#
# ## Equal variance
#
# The Duffing oscillator's noise $\sqrt{\pi}\,dB$ has variance $\pi$ per unit of time. So has a
# compound Poisson process of rate $\lambda$ with sizes $N(0, \pi/\lambda)$. Both are white, and
# a linear oscillator would have the same covariance under either. They first differ in the fourth
# cumulant, which is $3\pi^2/\lambda$ per unit of time for the jumps, and 0 for the buzz.

# %% tags=["setup", "remove-cell"]
# Installs the library where it is missing, as on Colab.
import glob
import importlib.util
import subprocess
import sys

if not importlib.util.find_spec("bulktail"):
    wheels = glob.glob("bulktail-*.whl")
    assert wheels, "Put the library's wheel here: `pip wheel --no-deps .` makes it in a clone"
    source = f"{wheels[0]}[notebooks]"
    subprocess.check_call([sys.executable, "-m", "pip", "install", source])
    importlib.invalidate_caches()

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import scipy.stats as st
import sympy as sp

import bulktail as bt
from bulktail import book, style

style.use_style()
x1, x2 = sp.symbols("x1 x2")
oscillator = {
    "state": [x1, x2],
    "drift": [x2, -x1 - x1**3 - x2 / 2],
    "initial": [st.norm(0, 0.5), st.norm(0, 1)],
}
loads = {"Gaussian": bt.SDE(**oscillator, diffusion=[[0], [sp.sqrt(sp.pi)]])}
for rate in 8, 2:
    blows = bt.Jumps(rate, st.norm(0, np.sqrt(np.pi / rate)), coefficient=[0, 1])
    loads[f"Poisson, rate {rate}"] = bt.SDE(**oscillator, jumps=[blows])

T = 16.0
# A smaller tol follows a tail further, and the Gaussian load has the thinnest.
laws = {
    name: book.cached(bt.solve, sde, t_max=T, tol=5e-4 if sde.jumps else 2e-4)
    for name, sde in loads.items()
}

# %% [markdown]
# By $t = 16$ the start is forgotten. That gives two exact checks. Under either load, damping
# takes out the energy that the noise puts in, so $\mathbb{E}X_2^2 = \pi$. Under the Gaussian
# load the whole law is known: $f \propto \exp\left[-(x_2^2/2 + x_1^2/2 + x_1^4/4)/\pi\right]$.
#
# ## Moments, tails and crossings
#
# A designer wants to know how often the displacement rises through a level $a$. Rice's formula
# gives the mean rate from the joint density:
#
# $$
# \nu^+(a) = \int_0^\infty x_2\, f(a, x_2)\,dx_2 .
# $$

# %%
summary = pd.DataFrame(
    {
        name: {
            r"$\mathbb{E}X_2^2$": law.moment([0, 2], T),
            r"$\mathbb{E}X_1^2$": law.moment([2, 0], T),
            "Kurtosis of $X_2$": law.moment([0, 4], T) / law.moment([0, 2], T) ** 2,
            "$P(X_1 > 3.0)$": law.marginal(0, T).sf(3.0),
            r"$\nu^+(3.0)$": law.upcrossing_rate(3.0, T),
        }
        for name, law in laws.items()
    }
)
assert np.allclose(summary.iloc[0], np.pi, rtol=2e-3)
assert summary.iloc[-1, -1] > 5 * summary.iloc[-1, 0]
book.trained(summary, "#.3g")

# %% tags=["hide-input"]
levels = np.linspace(0, 3.0, 61)
fine = np.linspace(-6, 6, 12_001)
potential = np.exp(-(fine**2 / 2 + fine**4 / 4) / np.pi)
stationary = potential / np.trapezoid(potential, fine)
exact_rate = np.interp(levels, fine, stationary) * np.sqrt(1 / 2)
exact_tail = np.interp(levels, fine - 5e-4, np.cumsum(stationary[::-1])[::-1] * 1e-3)
assert np.allclose(laws["Gaussian"].upcrossing_rate(levels, T), exact_rate, rtol=0.02, atol=0)

fig, (left, right) = plt.subplots(1, 2)
left.semilogy(levels, exact_tail, color="0.85", linewidth=6, label="Gaussian, exact")
right.semilogy(levels, exact_rate, color="0.85", linewidth=6)
for name, law in laws.items():
    (line,) = left.semilogy(levels, law.marginal(0, T).sf(levels), label=name)
    right.semilogy(levels, law.upcrossing_rate(levels, T))
    if loads[name].jumps:
        draws = np.abs(loads[name].simulate(16_000, np.arange(12, 19.0), seed=0)[..., 0]).ravel()
        marks = levels[:-6:6]
        left.plot(marks, (draws[:, None] > marks).mean(0) / 2, ".", color=line.get_color())
left.set(xlabel="level $a$", ylabel="$P(X_1 > a)$")
right.set(xlabel="level $a$", ylabel=r"upcrossings in unit time, $\nu^+(a)$")
left.legend()
book.figure(
    fig,
    "forcing-tails",
    caption="""The stationary Duffing oscillator under three loads of equal variance, from the
    lattice network. Left: the tail of the displacement, with dots from 16,000 simulated paths read
    at 7 times. Right: Rice's mean upcrossing rate.""",
    alt="""Three curves agree at low levels and fan out at high ones, where the rarer and larger
    blows give far more exceedances than Gaussian noise.""",
)

# %% [markdown]
# The variances hardly tell the loads apart, and nor does the bulk of the law. The tails do. At a
# level that Gaussian noise almost never reaches, blows at rate 2 cross about seven times
# as often, since one large blow can do what the buzz needs a long run of luck for. As the rate
# grows, the gap closes, but it closes last in the tail.
#
# ## Things to try
#
# - Raise the rate to 32. At what level are the two crossing rates still a factor of 2 apart?
# - Keep the variance, but give the sizes a Laplace law.
