"""Writes NAME.json, simulated data, beside each NAME.stan. Needs NumPy and SciPy."""

import json
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import expm
from scipy.special import expit, softmax

Data = dict[str, ArrayLike]
Floats = NDArray[np.float64]


def overdispersed(r: Generator, eta: Floats, phi: float) -> NDArray[np.int64]:
    return r.poisson(r.gamma(phi, np.exp(eta) / phi))


def survival_weibull(r: Generator) -> Data:
    x = r.normal(size=(300, 3))
    t = np.exp(1 + x @ [0.5, -0.3, 0]) * r.weibull(1.5, 300)
    end = r.uniform(1, 8, 300)
    seen = t < end
    return dict(N=seen.sum(), M=(~seen).sum(), K=3, t_event=t[seen], t_censored=end[~seen],
                x_event=x[seen], x_censored=x[~seen])


def survival_cox(r: Generator) -> Data:
    x = r.normal(size=(200, 4))
    t, end = r.exponential(np.exp(-x @ [0.7, -0.4, 0.2, 0])), r.exponential(3, 200)
    order = np.argsort(-np.minimum(t, end))
    return dict(N=200, K=4, x=x[order], died=(t < end)[order].astype(int))


def ordinal_logistic(r: Generator) -> Data:
    x, rater = r.normal(size=(400, 3)), r.integers(20, size=400)
    latent = x @ [1, -0.5, 0.2] + r.normal(0, 0.7, 20)[rater] + r.logistic(size=400)
    return dict(N=400, K=3, J=20, C=5, x=x, rater=rater + 1, y=np.digitize(latent, [-2, -0.5, 0.6, 2]) + 1)


def ordinal_probit(r: Generator) -> Data:
    x = r.normal(size=(200, 2))
    return dict(N=200, K=2, C=4, x=x, y=np.digitize(x @ [0.8, -0.4] + r.normal(size=200), [-1, 0, 1.2]) + 1)


def mixture_normal(r: Generator) -> Data:
    k = r.choice(3, 300, p=[0.3, 0.45, 0.25])
    return dict(N=300, K=3, y=r.normal(np.array([-4, 0, 4.5])[k], np.array([0.8, 1, 0.7])[k]))


def zero_inflated(r: Generator) -> Data:
    x = r.normal(size=(300, 2))
    count = overdispersed(r, 1.5 + x @ [0.4, -0.3], 3)
    return dict(N=300, K=2, x=x, y=count * (r.random(300) > expit(-1 + 0.8 * x[:, 0])))


def hurdle_poisson(r: Generator) -> Data:
    x = r.normal(size=200)
    y = [next(n for n in r.poisson(rate, 100) if n > 0) for rate in np.exp(1 + 0.4 * x)]
    return dict(N=200, x=x, y=y * (r.random(200) > 0.3))


def measurement_error(r: Generator) -> Data:
    x, error = r.normal(1, 1.5, 150), r.uniform(0.2, 0.6, 150)
    return dict(N=150, x_seen=r.normal(x, error), x_error=error, y=r.normal(0.5 + 0.8 * x, 1))


def censored_truncated(r: Generator) -> Data:
    first, second = r.normal(1, 1.5, (2, 200))
    kept, exact = first[(first > -1) & (first < 3)], second[second < 2]
    return dict(N_kept=len(kept), N_exact=len(exact), N_above=200 - len(exact), low=-1, high=3, ceiling=2,
                kept=kept, exact=exact)


def state_space_kalman(r: Generator) -> Data:
    level = np.cumsum(np.cumsum(r.normal(0, 0.1, 100)) + r.normal(0, 0.3, 100))
    return dict(N=100, y=r.normal(level, 0.8))


def stochastic_volatility(r: Generator) -> Data:
    h = np.zeros(200)
    for n in range(1, 200):
        h[n] = r.normal(0.9 * h[n - 1], 0.4)
    return dict(N=200, y=r.normal(0, np.exp((h - 1) / 2)))


def hidden_markov(r: Generator) -> Data:
    state = np.cumsum(r.random(200) < 0.12) % 2
    return dict(N=200, K=2, y=r.poisson(np.array([2, 9])[state]))


def gp_marginal(r: Generator) -> Data:
    x = np.sort(r.uniform(0, 10, 50))
    return dict(N=50, x=x, y=r.normal(np.sin(x) + 0.3 * np.cos(2.5 * x), 0.3))


def gp_latent(r: Generator) -> Data:
    x = r.uniform(-2, 2, (40, 2))
    return dict(N=40, x=x, y=r.binomial(1, expit(2 * np.sin(x[:, 0]) + x[:, 1])))


def ode_oscillator(r: Generator) -> Data:
    t = np.linspace(0.3, 6, 20)
    position = [expm(np.array([[0, 1], [-1.1, -0.3]]) * s)[0, 0] for s in t]
    return dict(N=20, t=t, y=r.normal(position, 0.1))


def brms_varying_slopes(r: Generator) -> Data:
    x, group = np.c_[np.ones(360), r.normal(0.5, 1, (360, 2))], r.integers(30, size=360)
    effect = r.multivariate_normal([0, 0], [[0.64, 0.16], [0.16, 0.25]], 30)[group]
    y = x @ [1, 0.6, -0.3] + (effect * x[:, :2]).sum(1) + r.standard_t(5, 360)
    return dict(N=360, K=3, N_1=30, M_1=2, Y=y, X=x, J_1=group + 1, Z_1_1=x[:, 0], Z_1_2=x[:, 1], prior_only=0)


def brms_negative_binomial(r: Generator) -> Data:
    x, group, offsets = r.normal(size=(400, 3)), r.integers(25, size=400), np.log(r.uniform(0.5, 3, 400))
    eta = 1 + offsets + x @ [0.3, -0.2, 0] + r.normal(0, 0.4, 25)[group]
    return dict(N=400, Kc=3, N_1=25, Y=overdispersed(r, eta, 4), Xc=x, offsets=offsets, J_1=group + 1)


def multinomial_logit(r: Generator) -> Data:
    x = r.normal(size=(400, 3))
    p = softmax(r.normal(0, 0.5, 4) + x @ r.normal(0, 0.7, (3, 4)), axis=1)
    return dict(N=400, K=3, C=4, x=x, y=[r.choice(4, p=row) + 1 for row in p])


def multivariate_regression(r: Generator) -> Data:
    x = np.c_[np.ones(120), r.normal(size=(120, 2))]
    noise = r.multivariate_normal(np.zeros(3), [[1, 0.5, -0.2], [0.5, 2, 0.3], [-0.2, 0.3, 0.5]], 120)
    return dict(N=120, K=3, D=3, x=x, y=x @ r.normal(size=(3, 3)) + noise)


def beta_regression(r: Generator) -> Data:
    x, seen = r.normal(size=200), r.random(200) > 0.15
    mean = expit(-0.3 + 0.7 * x)
    return dict(N_seen=seen.sum(), N_missing=(~seen).sum(), at_seen=np.flatnonzero(seen) + 1,
                at_missing=np.flatnonzero(~seen) + 1, x_seen=x[seen], y=r.beta(20 * mean, 20 * (1 - mean)))


for model in Path(__file__).parent.glob("*.stan"):
    simulate: Callable[[Generator], Data] = globals()[model.stem]
    data = simulate(np.random.default_rng(zlib.crc32(model.stem.encode())))
    rounded = {name: np.round(value, 4).tolist() for name, value in data.items()}
    model.with_suffix(".json").write_text(json.dumps(rounded, separators=(",", ":")) + "\n")
