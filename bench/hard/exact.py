"""Writes data.json, simulated, and exact.json beside each model in cases/. Needs NumPy and SciPy.

exact.json holds the posterior probability of each 0/1 generated quantity, and the log evidence with the
priors normalised over the declared bounds (null if one is improper). Effects that are normal given the
scales are integrated in closed form, and the rest by Gauss-Legendre rules. Name cases to redo only those.
"""

import json
import sys
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product as tuples
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray
from scipy import stats
from scipy.special import expit, gammaln, logsumexp, ndtr

Floats = NDArray[np.float64]
Data = dict[str, ArrayLike]
CASES = Path(__file__).parent / "cases"
LOG_2 = float(np.log(2))


@dataclass
class Case:
    data: Data
    log_mass: Floats  # the log of prior times likelihood in each cell
    events: dict[str, ArrayLike]  # each one's probability within each cell
    proper: bool = True


def rule(*edges: float, panels: int = 4) -> tuple[Floats, Floats]:
    """Returns nodes and log weights. Put an edge wherever an event starts or ends."""
    cuts = np.unique([np.linspace(a, b, panels + 1) for a, b in zip(edges, edges[1:])])
    x, w = np.polynomial.legendre.leggauss(8)
    half = np.diff(cuts)[:, None] / 2
    return (cuts[:-1, None] + half * (x + 1)).ravel(), np.log(half * w).ravel()


def grid(*rules: tuple[Floats, Floats]) -> list[Floats]:
    """Returns each axis's nodes over a product of rules, and last the log weights."""
    nodes = np.meshgrid(*(x for x, _ in rules), indexing="ij")
    weights = np.sum(np.meshgrid(*(w for _, w in rules), indexing="ij"), axis=0)
    return [a.ravel() for a in (*nodes, weights)]


def normal(x: ArrayLike, mean: ArrayLike, sd: ArrayLike) -> Floats:
    return -0.5 * np.square(np.subtract(x, mean) / sd) - np.log(sd) - 0.5 * np.log(2 * np.pi)


def gaussian(y: Floats, *parts: tuple[Floats | float, Floats]) -> Floats:
    """Returns log N(y | 0, sum of scale^2 * matrix) at each cell of the scales."""
    scales = np.broadcast_arrays(*(s for s, _ in parts))
    out = np.empty(len(scales[0]))
    for i in range(len(out)):
        factor = np.linalg.cholesky(sum(s[i] ** 2 * m for s, (_, m) in zip(scales, parts)))
        out[i] = np.sum(normal(np.linalg.solve(factor, y), 0, 1) - np.log(np.diag(factor)))
    return out


def same(group: ArrayLike) -> Floats:
    return np.equal.outer(group, group).astype(float)


def stored(name: str) -> dict[str, Floats]:
    return {k: np.array(v) for k, v in json.loads((CASES / name / "data.json").read_text()).items()}


def estimates(r: Generator, n: int, mean: float, tau: float) -> tuple[Floats, Floats]:
    se = r.uniform(0.7, 1.6, n).round(2)
    return r.normal(mean, np.hypot(tau, se)).round(2), se


def two_roots(_: Generator) -> Case:
    x, w = rule(-4, 3, 10, panels=200)
    return Case({}, w + normal(x, 0, 10) + normal(7, x * x - 6 * x, 0.5), dict(far=x > 3))


def three_roots(_: Generator) -> Case:
    x, w = rule(-30, -10, 20, 40, panels=1000)
    mass = w + normal(x, 0, 30) + normal(0.5, (x + 22) * (x - 1) * (x - 35) / 500, 0.1)
    return Case(dict(y=0.5), mass, dict(low=x < -10, high=x > 20))


def flat_roots(_: Generator) -> Case:
    x, w = rule(-12, 5, 16, panels=200)
    return Case(dict(y=6), w + normal(6, np.exp(x / 4) - x, 0.2), dict(far=x > 5), proper=False)


def beacons(r: Generator) -> Case:
    at = np.array([-20.0, -5, 10, 30])
    y = r.normal(np.hypot(at - 12, 25), 0.3).round(2)
    east, north, w = grid(rule(8, 16, panels=20), rule(-28, -22, 22, 28, panels=20))
    mass = w + normal(east, 0, 20) + normal(north, 8, 20) + normal(y, np.hypot(east[:, None] - at, north[:, None]), 0.3).sum(1)
    return Case(dict(N=4, beacon=np.c_[at, 0 * at], y=y), mass, dict(north=north > 0))


def mirror(r: Generator) -> Case:
    x = r.normal(size=30).round(2)
    y = r.normal(1 + 6 * x, 0.8).round(2)
    a, b, s, w = grid(rule(-2.8, -2.1, 2.1, 2.8, panels=6), rule(-1, 3, panels=8), rule(0.3, 2, panels=8))
    squares = np.square(y - b[:, None] - np.outer(a * a, x)).sum(1)
    mass = w + normal(a, 1, 2) + normal(b, 0, 5) + normal(s, 0, 2) + LOG_2 + 30 * normal(0, 0, s) - squares / (2 * s * s)
    return Case(dict(N=30, x=x, y=y), mass, dict(positive=a > 0))


def narrow_and_wide(r: Generator) -> Case:
    # The centres are 7 apart, so neither mode has mass on the other's side of the event's boundary.
    sharp = r.choice([-1.0, 1.0], 12) * 1.3
    blurred = -sharp * 0.6
    mass = [normal(y, 0, np.hypot(4, sd)).sum() - LOG_2 for y, sd in ((sharp, 0.1), (blurred, 1))]
    return Case(dict(D=12, sharp=sharp, blurred=blurred.round(2)), np.array(mass), dict(narrow=[1, 0]))


def wave(t: Floats, y: Floats, *edges: float) -> tuple[Floats, Floats]:
    """Returns frequencies and their log masses, with the amplitudes and the noise integrated out."""
    (f, wf), (s, ws) = rule(*edges, panels=3000 // len(edges)), rule(0.1, 3, panels=12)
    phase = 2 * np.pi * np.outer(f, t)
    basis, singular, _ = np.linalg.svd(np.stack([np.sin(phase), np.cos(phase)], 2), full_matrices=False)
    along = np.einsum("fnk,n->fk", basis, y)
    inside = normal(along[:, :, None], 0, np.hypot(2 * singular[:, :, None], s)).sum(1)
    outside = (len(y) - 2) * normal(0, 0, s) - (y @ y - np.square(along).sum(1))[:, None] / (2 * s * s)
    return f, wf - np.log(edges[-1]) + logsumexp(inside + outside + ws - s, axis=1)


def frequency(_: Generator) -> Case:
    d = stored("frequency")
    f, mass = wave(d["t"], d["y"], 0, 3.25, 3.35, 10)
    return Case(dict(d), mass, dict(near=(f > 3.25) & (f < 3.35)))


def aliases(r: Generator) -> Case:
    t = (np.arange(40) + r.normal(0, 0.008, 40)).round(3)
    y = r.normal(1.2 * np.sin(2 * np.pi * 1.3 * t + 1), 0.5).round(2)
    f, mass = wave(t, y, 0, 0.5, 1, 1.5, 3)
    return Case(dict(N=40, t=t, y=y), mass, dict(first=f < 0.5, second=(f > 0.5) & (f < 1), third=(f > 1) & (f < 1.5), beyond=f > 1.5))


def mixture_two(r: Generator) -> Case:
    y = r.normal(np.repeat([-2.0, 3.0], [56, 24]), 1).round(2)
    means = rule(-3.5, -0.5, 1.5, 4.5, panels=5)
    p, a, b, w = grid(rule(0, 0.7, 1, panels=5), means, means)
    mass = w + stats.beta.logpdf(p, 2, 2) + normal(a, 0, 5) + normal(b, 0, 5)
    for value in y:
        mass += np.logaddexp(np.log(p) + normal(value, a, 1), np.log1p(-p) + normal(value, b, 1))
    return Case(dict(N=80, y=y), mass, dict(rising=a < b, first_heavy=p > 0.7))


def allocations(r: Generator, alpha: float) -> tuple[Data, Floats, Floats, Floats]:
    """Returns the data and, for each way to allocate them to three components, its log mass, counts and sums."""
    y = r.normal(np.repeat([-5.0, 0, 5], [3, 5, 4]), 0.5).round(2)
    member = np.array(list(tuples(range(3), repeat=12)), np.int8)[:, None, :] == np.arange(3)[:, None]
    n, total = member.sum(2).astype(float), member @ y
    precision = 1 / 36 + n / 0.25
    mass = normal(y, 0, 0.5).sum() + (np.square(total / 0.25) / precision - np.log(36 * precision)).sum(1) / 2
    mass += gammaln(3 * alpha) - gammaln(3 * alpha + 12) + (gammaln(alpha + n) - gammaln(alpha)).sum(1)
    return dict(N=12, y=y), mass, n, total


def mixture_three(r: Generator) -> Case:
    data, mass, n, total = allocations(r, 3)
    precision = 1 / 36 + n[:, 0] / 0.25
    return Case(data, mass, dict(first_lowest=1 / 3, first_negative=ndtr((-2 - total[:, 0] / 0.25 / precision) * np.sqrt(precision))))


def mixture_ordered(r: Generator) -> Case:
    # Ordering keeps a sixth of the posterior and a sixth of the prior, so the evidence is that of the free mixture.
    data, mass, n, _ = allocations(r, 1)
    return Case(data, mass, dict(heavy=stats.beta.sf(0.5, 1 + n, 14 - n).sum(1)))


def whole_cycles(_: Generator) -> Case:
    k = np.arange(-20, 21)
    readings = stats.multivariate_normal([0, 0], 100 + np.diag([0.02**2, 0.9**2]))
    mass = readings.logpdf(np.c_[0.3 + k, np.full(41, 7.1)]) - np.log(41)
    return Case(dict(phase=0.3, rough=7.1), mass, dict(six=k == 6, seven=k == 7, more=k > 7))


def change_point(r: Generator) -> Case:
    # The last third is the first backwards, with a few more events, so that both changes hold mass.
    low = r.poisson(20, 20)
    y = np.r_[low, r.poisson(45, 20), low[::-1] + (np.arange(20) < 2)]
    k, sums = np.arange(1, 60), np.cumsum(y)[:-1]

    def segment(n: ArrayLike, total: ArrayLike) -> Floats:
        return 2 * np.log(0.05) + gammaln(np.add(total, 2)) - np.add(total, 2) * np.log(np.add(n, 0.05))

    return Case(dict(N=60, y=y), segment(k, sums) + segment(60 - k, y.sum() - sums) - gammaln(y + 1).sum() - np.log(59), dict(early=2 * k < 60))


def centred_schools(_: Generator) -> Case:
    d = stored("centred_schools")
    tau, w = rule(0, 1, 10, 100, 1000)
    mass = w + stats.halfcauchy.logpdf(tau, 0, 5) + gaussian(d["y"], (5, np.ones((8, 8))), (tau, np.eye(8)), (1, np.diag(d["sigma"] ** 2)))
    return Case(dict(d), mass, dict(small=tau < 1))


def flat_groups(r: Generator) -> Case:
    y, se = estimates(r, 12, 40, 0.4)
    mu, tau, w = grid(rule(30, 38, 42, 50, panels=8), rule(0, 0.3, 3, 20))
    mass = w + normal(y, mu[:, None], np.hypot(tau[:, None], se)).sum(1)
    return Case(dict(J=12, y=y, se=se), mass, dict(small=tau < 0.3), proper=False)


def nested_groups(r: Generator) -> Case:
    school = np.repeat(np.arange(6), 4)
    y, se = estimates(r, 24, 2, 0.3)
    y = (y + r.normal(0, 0.3, 6)[school]).round(2)
    outer, inner, w = grid(rule(0, 0.2, 2, 10, panels=3), rule(0, 0.2, 2, 10, panels=3))
    mass = w + normal(outer, 0, 2) + normal(inner, 0, 2) + 2 * LOG_2
    mass += gaussian(y, (5, np.ones((24, 24))), (outer, same(school)), (inner, np.eye(24)), (1, np.diag(se**2)))
    return Case(dict(S=6, C=24, school=school + 1, y=y, se=se), mass, dict(small_school=outer < 0.2, small_class=inner < 0.2))


def regression_mean(r: Generator) -> Case:
    x = np.c_[np.ones(15), r.normal(size=(15, 2)).round(2)]
    group = np.repeat(np.arange(15), [1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 5, 6, 10, 30])
    y = r.normal(r.normal(x @ [1, 2, -1], 0.2)[group], 1).round(2)
    tau, sigma, w = grid(rule(0, 0.1, 1, 4, panels=3), rule(0.5, 1.8, panels=5))
    mass = w - tau - sigma + gaussian(y, (3, x[group] @ x[group].T), (tau, same(group)), (sigma, np.eye(75)))
    return Case(dict(J=15, K=3, N=75, X=x, group=group + 1, y=y), mass, dict(small=tau < 0.1))


def random_walk(r: Generator) -> Case:
    y, steps = r.normal(3 + np.cumsum(r.normal(0, 0.08, 40)), 1).round(2), np.arange(40.0)
    tau, w = rule(0, 0.05, 0.5, 4)
    mass = w + normal(tau, 0, 1) + LOG_2 + gaussian(y, (5, np.ones((40, 40))), (tau, np.minimum.outer(steps, steps)), (1, np.eye(40)))
    return Case(dict(T=40, y=y), mass, dict(small=tau < 0.05))


def strong_groups(r: Generator) -> Case:
    y = r.normal(2, 3, 5).round(2)
    tau, w = rule(0, 3, 10, 100, 1000)
    mass = w + stats.halfcauchy.logpdf(tau, 0, 5) + gaussian(y, (5, np.ones((5, 5))), (np.hypot(tau, 0.03), np.eye(5)))
    return Case(dict(J=5, y=y, se=0.03), mass, dict(small=tau < 3))


def noisy_walk(r: Generator) -> Case:
    y, steps = r.normal(np.cumsum(r.normal(0, 0.5, 40)), 0.3).round(2), np.arange(40.0)
    tau, sigma, w = grid(rule(0, 0.5, 2), rule(0, 0.2, 2))
    mass = w + normal(tau, 0, 1) + normal(sigma, 0, 1) + 2 * LOG_2
    mass += gaussian(y, (5, np.ones((40, 40))), (tau, np.minimum.outer(steps, steps)), (sigma, np.eye(40)))
    return Case(dict(T=40, y=y), mass, dict(smooth=tau < 0.5, exact=sigma < 0.2))


def groups(mu: Floats, tau: Floats, standard: Callable[[Floats], Floats], likelihoods: list[Callable[[Floats], Floats]]) -> Floats:
    """Returns the log likelihood of groups whose effects are mu + tau z, where z has a standard log density."""
    z, w = rule(-200, -30, -8, -2, 2, 8, 30, 200, panels=8)
    effects = mu[:, None] + np.outer(tau, z)
    return np.sum([logsumexp(w + standard(z) + likelihood(effects), axis=1) for likelihood in likelihoods], axis=0)


def student_groups(r: Generator) -> Case:
    y, se = estimates(r, 10, 1, 0.4)
    mu, tau, w = grid(rule(-5, -1, 3, 7), rule(0, 0.2, 2, 8, panels=3))
    likelihoods = [lambda theta, v=v, s=s: normal(v, theta, s) for v, s in zip(y, se)]
    mass = w + normal(mu, 0, 5) + normal(tau, 0, 2) + LOG_2 + groups(mu, tau, stats.t(4).logpdf, likelihoods)
    return Case(dict(J=10, y=y, se=se), mass, dict(small=tau < 0.2))


def lognormal_rates(r: Generator) -> Case:
    exposure = r.uniform(1, 6, 12).round(1)
    y = r.poisson(exposure * r.lognormal(0.5, 0.15, 12))
    mu, tau, w = grid(rule(-2, 0, 1, 3), rule(0, 0.1, 1, 3, panels=3))
    likelihoods = [lambda eta, v=v, e=e: v * (eta + np.log(e)) - e * np.exp(eta) - gammaln(v + 1) for v, e in zip(y, exposure)]
    mass = w + normal(mu, 0, 2) + normal(tau, 0, 1) + LOG_2 + groups(mu, tau, stats.norm.logpdf, likelihoods)
    return Case(dict(J=12, exposure=exposure, y=y), mass, dict(small=tau < 0.1))


def collected_priors(r: Generator) -> Case:
    trials = r.integers(8, 30, 14)
    y = r.binomial(trials, expit(r.normal(-0.7, 0.2, 14)))
    mu, tau, w = grid(rule(-3.5, -1.5, 0, 2), rule(0, 0.1, 1, 4, panels=3))
    likelihoods = [lambda eta, v=v, n=n: v * eta - n * np.logaddexp(0, eta) for v, n in zip(y, trials)]
    mass = w + stats.t.logpdf(mu, 3, 0, 2.5) + stats.t.logpdf(tau, 3, 0, 2.5) + LOG_2 + groups(mu, tau, stats.norm.logpdf, likelihoods)
    mass += np.sum(gammaln(trials + 1) - gammaln(y + 1) - gammaln(trials - y + 1))
    return Case(dict(J=14, trials=trials, y=y), mass, dict(small=tau < 0.1))


def correlated_effects(r: Generator) -> Case:
    y = (r.multivariate_normal([1, -1], [[0.2, 0.15], [0.15, 0.4]], 12) + r.normal(size=(12, 2))).round(2)
    scale = rule(0, 0.2, 2, 6, panels=2)
    a, b, rho, w = grid(scale, scale, rule(-1, 0, 1, panels=2))
    mass = w + normal(a, 0, 2) + normal(b, 0, 2) + 2 * LOG_2 + np.log(0.75 * (1 - rho * rho))
    every = np.eye(12)
    cross = np.kron(every, np.ones((2, 2)) - np.eye(2))
    fixed = np.eye(24) + 25 * np.kron(np.ones((12, 12)), np.eye(2))
    for sign in (-1, 1):
        half = np.sign(rho) == sign
        mass[half] += gaussian(y.ravel(), (1, fixed), (a[half], np.kron(every, np.diag([1, 0]))), (b[half], np.kron(every, np.diag([0, 1]))),
                               (np.sqrt(np.abs(a * b * rho))[half], sign * cross))
    return Case(dict(J=12, y=y), mass, dict(small_first=a < 0.2, small_second=b < 0.2, positive=rho > 0))


def mirrored_funnel(r: Generator) -> Case:
    y, se = estimates(r, 10, 9, 0.4)
    root, tau, w = grid(rule(-4, -2, 2, 4, panels=20), rule(0, 0.2, 2, 10))
    mass = w + normal(root, 1, 3) + normal(tau, 0, 2) + LOG_2 + normal(y, np.square(root)[:, None], np.hypot(tau[:, None], se)).sum(1)
    return Case(dict(J=10, y=y, se=se), mass, dict(positive=root > 0, small=tau < 0.2))


def egg_box(_: Generator) -> Case:
    side = rule(0, 10 * np.pi, panels=200)
    x, y, w = grid(side, side)
    return Case({}, w - 2 * np.log(10 * np.pi) + (2 + np.cos(x / 2) * np.cos(y / 2)) ** 5, dict(edge=x < np.pi, left=x < 5 * np.pi))


def shells(d: int) -> Case:
    radius, w = rule(1, 3, panels=20)
    surface = LOG_2 + d / 2 * np.log(np.pi) - gammaln(d / 2) + (d - 1) * np.log(radius)
    return Case(dict(D=d), w + LOG_2 + surface + normal(2, radius, 0.1) - d * np.log(12), dict(right=0.5))


def product(_: Generator) -> Case:
    p1, p2, w = grid(rule(0, 0.9, 1, panels=20), rule(0, 1, panels=20))
    return Case(dict(trials=100, successes=50), w + stats.binom.logpmf(50, 100, p1 * p2), dict(high=p1 > 0.9))


def written_sum(r: Generator) -> Case:
    case = narrow_and_wide(r)
    return Case(case.data, case.log_mass + np.log([0.6, 1.4]), case.events)


def funnel_or_not(r: Generator) -> Case:
    y, se = estimates(r, 10, 1, 0.4)
    tau, w = rule(0, 0.1, 1, 6)
    pooled = gaussian(y, (5, np.ones((10, 10))), (tau, np.eye(10)), (1, np.diag(se**2)))
    mass = w + normal(tau, 0, 1) + LOG_2 + np.logaddexp(np.log(0.1) + pooled, np.log(0.9) + normal(y, 0, np.hypot(2, se)).sum())
    return Case(dict(J=10, y=y, se=se), mass, dict(small=tau < 0.1))


def two_scales(y: Floats, se: Floats, weight: float, other: Callable[[Floats], Floats]) -> Case:
    """Solves a model in which each effect has the scale tau with some probability, and else another."""
    mu, tau, w = grid(rule(-6, -1, 3, 8, panels=8), rule(0, 0.1, 1, 6))
    first, second = (normal(y, mu[:, None], np.hypot(scale[:, None], se)) for scale in (tau, other(tau)))
    mass = w + normal(mu, 0, 5) + normal(tau, 0, 1) + LOG_2 + np.logaddexp(np.log(weight) + first, np.log1p(-weight) + second).sum(1)
    return Case(dict(J=len(y), y=y, se=se), mass, dict(small=tau < 0.1))


def outlying_groups(r: Generator) -> Case:
    y, se = estimates(r, 10, 1, 0.2)
    y[0] = 7
    return two_scales(y, se, 0.9, lambda tau: 5 + 0 * tau)


def contaminated_groups(r: Generator) -> Case:
    return two_scales(*estimates(r, 10, 1, 0.3), 0.8, lambda tau: 3 * tau)


def clustered_groups(r: Generator) -> Case:
    y, se = estimates(r, 12, 0, 0.2)
    y = (y + np.repeat([-4, 4], 6)).round(2)
    low, high, tau, w = grid(rule(-9, 0, panels=8), rule(0, 9, panels=8), rule(0, 0.1, 1, 5, panels=3))
    first, second = (normal(y, mu[:, None], np.hypot(tau[:, None], se)) for mu in (low, high))
    mass = w + normal(low, 0, 5) + normal(high, 0, 5) + normal(tau, 0, 1) + 2 * LOG_2 + (np.logaddexp(first, second) - LOG_2).sum(1)
    return Case(dict(J=12, y=y, se=se), mass, dict(small=tau < 0.1))


def three_sources(r: Generator) -> Case:
    # The wide source has no mass to speak of within the events' balls, and the others have all theirs.
    weight = np.array([0.25, 0.35, 0.4])
    data = dict(D=9, centre=r.normal(0, 2, (3, 9)).round(2), width=[0.03, 0.2, 2], weight=weight)
    return Case(data, np.log(weight), dict(first=[1, 0, 0], second=[0, 1, 0]))


def spike_and_slab(r: Generator) -> Case:
    x = r.normal(size=(50, 8)).round(2)
    y = r.normal(x @ [1, 0.4, -0.3, 0, 0, 0, 0.2, 0], 1).round(2)
    mass, near = [], []
    for free in np.array(list(tuples([False, True], repeat=8))):
        variance = np.where(free, 1, 0.005**2)
        mass.append(np.log(np.where(free, 0.3, 0.7)).sum() + stats.multivariate_normal.logpdf(y, cov=x * variance @ x.T + np.eye(50)))
        covariance = np.linalg.inv(x.T @ x + np.diag(1 / variance))
        mean, sd = covariance @ x.T @ y, np.sqrt(np.diag(covariance))
        near.append(ndtr((0.02 - mean) / sd) - ndtr((-0.02 - mean) / sd))
    second, third, last = np.array(near).T[[1, 2, 7]]
    return Case(dict(N=50, P=8, X=x, y=y), np.array(mass), dict(second=second, third=third, last=last))


def axial(r: Generator) -> Case:
    bearing = (r.vonmises(0.8, 12, 40) / 2).round(2)
    angle, kappa, w = grid(rule(-np.pi, -np.pi / 2, np.pi / 2, np.pi, panels=60), rule(1, 50, panels=10))
    mass = w + stats.gamma.logpdf(kappa, 2, scale=10) + stats.vonmises.logpdf(angle, 0.5, 1) + stats.vonmises.logpdf(2 * bearing, kappa[:, None], 2 * angle[:, None]).sum(1)
    return Case(dict(N=40, bearing=bearing), mass, dict(east=np.cos(angle) > 0))


def written_funnel(r: Generator) -> Case:
    y, se = estimates(r, 10, 2, 0.3)
    log_tau, w = rule(-10, -2.5, 4, panels=8)
    mass = w + normal(log_tau, -1, 1.5) + gaussian(y, (5, np.ones((10, 10))), (np.exp(log_tau), np.eye(10)), (1, np.diag(se**2)))
    return Case(dict(J=10, y=y, se=se), mass, dict(small=log_tau < -2.5))


def counts_about(y: Floats, mu: Floats, scale: Floats, standard: Callable[[Floats], Floats]) -> Floats:
    """Returns the log probability of each count, if its log rate is mu + scale z."""
    z, w = rule(-60, -8, -2, 2, 8, 60, panels=6)
    eta = np.minimum(mu[:, None] + np.outer(scale, z), 50)
    return np.stack([logsumexp(w + standard(z) + v * eta - np.exp(eta), axis=1) - gammaln(v + 1) for v in y], 1)


def clustered_counts(r: Generator) -> Case:
    y = r.poisson(np.repeat([4, 14], 7))
    (mu, w), (tau, tau_w) = rule(-1.5, 0.5, 3.5, 5.5, panels=6), rule(0, 0.05, 0.5, 2.5, panels=2)
    each = counts_about(y, np.repeat(mu, len(tau)), np.tile(tau, len(mu)), stats.norm.logpdf).reshape(len(mu), len(tau), -1)
    prior = w + normal(mu, 2, 1)
    pairs = np.add.outer(prior, prior)[:, :, None] + (np.logaddexp(each[:, None], each[None]) - LOG_2).sum(3)
    return Case(dict(J=14, y=y), logsumexp(pairs, axis=(0, 1)) + tau_w + normal(tau, 0, 0.5) + LOG_2, dict(small=tau < 0.05))


def outlying_counts(r: Generator) -> Case:
    y = np.r_[r.poisson(8, 11), 30]
    mu, tau, w = grid(rule(0, 4, panels=10), rule(0, 0.05, 0.5, 2.5, panels=2))
    eta, eta_w = rule(-6, 6, panels=40)
    wide = np.stack([logsumexp(eta_w + normal(eta, mu[:, None], 2) + stats.poisson.logpmf(v, np.exp(eta)), axis=1) for v in y], 1)
    each = np.logaddexp(np.log(0.9) + counts_about(y, mu, tau, stats.t(4).logpdf), np.log(0.1) + wide)
    return Case(dict(J=12, y=y), w + normal(mu, 2, 1) + normal(tau, 0, 0.5) + LOG_2 + each.sum(1), dict(small=tau < 0.05))


def jumping_walk(r: Generator) -> Case:
    y = r.normal(np.repeat([0, 6], 5), 1).round(2)
    tau, w = rule(0, 0.1, 3, panels=2)
    after = np.tri(10)[:, 1:]
    mass = [np.where(jumps, np.log(0.1), np.log(0.9)).sum() + gaussian(y, (5, 1 + after * jumps @ after.T), (tau, after * ~jumps @ after.T), (1, np.eye(10)))
            for jumps in np.array(list(tuples([False, True], repeat=9)))]
    return Case(dict(T=10, y=y), w + normal(tau, 0, 0.5) + LOG_2 + logsumexp(mass, axis=0), dict(small=tau < 0.1))


SOLVERS: dict[str, Callable[[Generator], Case]] = {
    solve.__name__: solve
    for solve in (two_roots, three_roots, flat_roots, beacons, mirror, narrow_and_wide, frequency, aliases, mixture_two,
                  mixture_three, mixture_ordered, whole_cycles, change_point, centred_schools, flat_groups, nested_groups,
                  regression_mean, random_walk, student_groups, lognormal_rates, collected_priors, correlated_effects,
                  strong_groups, noisy_walk, mirrored_funnel, egg_box, product, written_sum, three_sources, written_funnel,
                  funnel_or_not, outlying_groups, contaminated_groups, clustered_groups, clustered_counts, outlying_counts,
                  jumping_walk, spike_and_slab, axial)
} | {f"shells_{d}": lambda _, d=d: shells(d) for d in (2, 5, 10)}


def write(name: str) -> None:
    case = SOLVERS[name](np.random.default_rng(zlib.crc32(name.encode())))
    log_evidence = float(logsumexp(case.log_mass))
    share = np.exp(case.log_mass - log_evidence)
    exact = dict(probabilities={event: round(float(np.sum(share * p)), 4) for event, p in case.events.items()},
                 log_evidence=round(log_evidence, 4) if case.proper else None)
    (CASES / name / "data.json").write_text(json.dumps({k: np.asarray(v).tolist() for k, v in case.data.items()}) + "\n")
    (CASES / name / "exact.json").write_text(json.dumps(exact) + "\n")
    print(name, exact)


if __name__ == "__main__":
    for chosen in sys.argv[1:] or SOLVERS:
        write(chosen)
