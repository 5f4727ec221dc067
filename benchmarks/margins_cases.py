"""Laws whose quantiles are known, for the default generator's margins."""

from typing import NamedTuple

import scipy.stats as st
from scipy.stats.distributions import rv_frozen


class Case(NamedTuple):
    group: str
    law: rv_frozen
    index: float


def burr(gamma: float, rho: float, loc: float = 0) -> rv_frozen:
    return st.burr12(-rho / gamma, -1 / rho, loc=loc)


# The prior in margins/networks.py was fitted to samples of the Burr grid, and of these laws:
#   Frechet, shape 1.5, 4, 2 (loc 5, scale 2), 3 (loc -1); Student 2, 4, 3 (loc 10), |Student 3|;
#   generalised Pareto 0.15, 0.5, 0.3 (loc 3); inverse gamma 2, 4, 3 (loc 1); Pareto 2.5;
#   Burr (0.5, -0.5) and (0.5, -1, loc 2); Dagum (3, 0.4); F (5, 6); beta prime (0.7, 3); log-gamma;
#   non-central t (4, 1 and -1); skew t (4, 1.5); lognormal 0.5, 1, 2, 1 (loc 3); exponential;
#   normal; gamma 0.4, 3; Weibull 0.6; Laplace; logistic; Gumbel; inverse Gaussian 1; uniform;
#   beta (2, 3); a lognormal-Pareto splice; and three mixtures.
# The wider family below shares their kinds but not their parameters. "Unseen" shares neither.
CASES = {
    **{
        f"Burr {gamma}, {rho}": Case("Burr grid", burr(gamma, rho), gamma)
        for gamma in (0.1, 0.5, 0.9)
        for rho in (-1, -2, -3)
    },
    "Fréchet 2.5": Case("Wider family", st.invweibull(2.5), 0.4),
    "Fréchet 1.25, scaled": Case("Wider family", st.invweibull(1.25, scale=1e-3), 0.8),
    "Fréchet 5, shifted": Case("Wider family", st.invweibull(5, loc=2, scale=3), 0.2),
    "Student 3": Case("Wider family", st.t(3), 1 / 3),
    "Student 6, scaled": Case("Wider family", st.t(6, scale=0.01), 1 / 6),
    "Student 2.5, shifted": Case("Wider family", st.t(2.5, loc=-1), 0.4),
    "Gen. Pareto 0.3": Case("Wider family", st.genpareto(0.3), 0.3),
    "Gen. Pareto 0.7, scaled": Case("Wider family", st.genpareto(0.7, scale=1e4), 0.7),
    "Gen. Pareto 0.2, shifted": Case("Wider family", st.genpareto(0.2, loc=10), 0.2),
    "Inv. gamma 3": Case("Wider family", st.invgamma(3), 1 / 3),
    "Inv. gamma 1.5, scaled": Case("Wider family", st.invgamma(1.5, scale=50), 2 / 3),
    "Inv. gamma 5, shifted": Case("Wider family", st.invgamma(5, loc=0.5), 0.2),
    "Lognormal 1": Case("Light or bounded", st.lognorm(1), 0),
    "Lognormal 1.5": Case("Light or bounded", st.lognorm(1.5), 0),
    "Exponential": Case("Light or bounded", st.expon(), 0),
    "Normal": Case("Light or bounded", st.norm(), 0),
    "Beta 3, 2": Case("Light or bounded", st.beta(3, 2), -0.5),
    "Johnson SU": Case("Unseen", st.johnsonsu(-0.5, 1.2), 0),
    "Normal inv. Gaussian": Case("Unseen", st.norminvgauss(0.8, 0.3), 0),
    "Log-Laplace 3": Case("Unseen", st.loglaplace(3), 1 / 3),
    "Birnbaum-Saunders": Case("Unseen", st.fatiguelife(1.5), 0),
    "Power lognormal": Case("Unseen", st.powerlognorm(0.3, 0.6), 0),
    "Rayleigh": Case("Unseen", st.rayleigh(), 0),
}


def sizes(case: Case) -> list[int]:
    return [10_000] if case.group == "Burr grid" else [1000, 10_000]
