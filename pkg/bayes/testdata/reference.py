"""Prints scipy.json: SciPy's summaries of the posteriors in conjugate_test.go."""

import json

import numpy as np
import scipy
from scipy import integrate, stats
from scipy.stats.distributions import rv_frozen

Y = np.array([0.566, -0.707, 2.2891, -0.5729, 1.4485, 1.7318, 0.2496, 0.7106, 1.5744, 0.8982,
              0.1143, 0.9569, 1.0097, 1.6501, 1.0213, -0.4433, 0.3563, 0.0076, 2.091, 2.2975])


def summary(d: rv_frozen) -> list[float]:
    return [float(x) for x in (d.mean(), d.std(), *d.ppf([0.025, 0.5, 0.975]))]


def greater(a: rv_frozen, b: rv_frozen) -> float:
    return integrate.quad(lambda u: b.cdf(a.ppf(u)), 0, 1, epsabs=1e-12, limit=500)[0]


def main() -> None:
    n = len(Y)
    precision = 1 / 2**2 + n / 1.5**2
    mean = (0.5 / 2**2 + Y.sum() / 1.5**2) / precision
    weight, shape = 2 + n, 3 + n / 2
    centre = (2 * 0.5 + Y.sum()) / weight
    scale = 4 + ((Y**2).sum() + 2 * 0.5**2 - weight * centre**2) / 2
    # The marginals, then the predictive of 10 observations.
    models = {
        "coin": [stats.beta(68, 34), stats.betabinom(10, 68, 34)],
        "rare": [stats.beta(0.5, 40.5), stats.betabinom(10, 0.5, 40.5)],
        "huge": [stats.beta(3e6 + 1, 7e6 + 1), stats.betabinom(10, 3e6 + 1, 7e6 + 1)],
        "poisson": [stats.gamma(49, scale=1 / 13), stats.nbinom(49, 13 / 23)],
        "normal": [stats.norm(mean, precision**-0.5), stats.norm(mean, (1 / precision + 1.5**2 / 10) ** 0.5)],
        "unknown variance": [
            stats.t(2 * shape, centre, (scale / shape / weight) ** 0.5),
            stats.invgamma(shape, scale=scale),
            stats.t(2 * shape, centre, (scale / shape * (1 / weight + 1 / 10)) ** 0.5),
        ],
        "dirichlet": [stats.beta(a, 23 - a) for a in (13, 7, 3)] + [stats.betabinom(10, a, 23 - a) for a in (13, 7, 3)],
    }
    print(json.dumps({
        "source": f"SciPy {scipy.__version__}",
        "summaries": {name: [summary(d) for d in ds] for name, ds in models.items()},
        "greater": {
            "beta": greater(stats.beta(68, 34), stats.beta(51, 51)),
            "unequal": greater(stats.beta(3001, 7001), stats.beta(0.5, 3.5)),
            "huge": greater(stats.beta(2e5, 1e9), stats.beta(200300, 1e9)),
            "gamma": greater(stats.gamma(49, scale=1 / 13), stats.gamma(3, scale=1)),
            "student": greater(stats.t(3, 1, 0.5), stats.t(5, 0, 1)),
        },
    }))


main()
