"""Settles, with mpmath, the posteriors on which bayesq and CmdStan differ.

Usage: exact.py CACHE, after the density check has run once. For each posterior
below it writes exact.json, which that check then takes in place of CmdStan's answers.
"""

import json
import sys
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import mpmath as mp
from mpmath import exp, fdot, fsum, log, log1p, mpf, ncdf

mp.mp.dps = 50
Point = Sequence[mpf]
Data = dict[str, Any]
# A log density at a point, and a cheaper function with the same gradient there.
Expansion = tuple[mpf, Callable[[Point], mpf]]


def normal(ys: Sequence[mpf], mu: mpf, sigma: mpf) -> mpf:
    return -fsum(((y - mu) / sigma) ** 2 for y in ys) / 2 - len(ys) * log(sigma)


def lognormal(logs: Sequence[mpf], sigma: mpf) -> mpf:
    """Includes the Jacobian of exp, and the constant that Stan keeps."""
    return normal(logs, 0, sigma) - len(logs) * log(2 * mp.pi) / 2


def censored_truncated(d: Data, at: Point) -> Expansion:
    def density(q: Point) -> mpf:
        mu, sigma = q[0], exp(q[1])
        kept = ncdf(d["high"], mu, sigma) - ncdf(d["low"], mu, sigma)
        return (-mu**2 / 50 + lognormal(q[1:], 1) + normal(d["kept"] + d["exact"], mu, sigma)
                - d["N_kept"] * log(kept) + d["N_above"] * log(ncdf(-d["ceiling"], -mu, sigma)))

    return density(at), density


def item_response(d: Data, at: Point) -> Expansion:
    items, people = d["I"], d["J"]

    def split(q: Point) -> tuple[Point, Point, Point]:
        return q[1:people + 1], q[people + 2:people + 2 + items], q[-items:]

    def prior(q: Point) -> mpf:
        (ability, log_slope, difficulty), centre = split(q), q[-items - 2]
        scales = [exp(q[i]) for i in (0, people + 1, -items - 1)]
        return (fsum(log(s) - log1p(s * s / 4) for s in scales) - centre**2 / 50 + normal(ability, 0, scales[0])
                + lognormal(log_slope, scales[1]) + normal(difficulty, centre, scales[2]))

    value, weights = prior(at), [mpf(0)] * len(at)
    ability, log_slope, difficulty = split(at)
    for i, row in enumerate(d["y"]):
        for j, y in enumerate(row):
            slope = (2 * y - 1) * exp(log_slope[i])
            odds = slope * (ability[j] - difficulty[i])
            miss = 1 / (1 + exp(odds))
            value -= log1p(exp(-odds))
            weights[1 + j] += miss * slope
            weights[people + 2 + i] += miss * odds
            weights[i - items] -= miss * slope
    return value, lambda q: prior(q) + fdot(weights, q)


def kronecker(d: Data, at: Point) -> Expansion:
    """A normal with covariance kernel ⊗ L L' + noise I, differentiated without its eigenvectors."""
    n = d["n1"]
    distance = mp.matrix([[(mpf(a) - b) ** 2 for a in d["x1"]] for b in d["x1"]])

    @cache
    def row(free: tuple[mpf, ...]) -> tuple[list[mpf], mpf]:
        """Returns a row of L, and its share of the Jacobian and the LKJ(2) prior."""
        entries, left, terms = [], mpf(1), mpf(0)
        for z in map(mp.tanh, free):
            entries.append(z * mp.sqrt(left))
            terms += log(left) / 2 + log(1 - z * z)
            left *= 1 - z * z
        return [*entries, mp.sqrt(left)], terms + (n + 1 - len(free)) * log(left) / 2

    def rows(q: Point) -> list[tuple[list[mpf], mpf]]:
        return [row(tuple(q[2 + i * (i - 1) // 2:][:i])) for i in range(n)]

    def prior(q: Point) -> mpf:
        log_noise = log(exp(q[-1]) + 1e-5)
        return (lognormal([q[0], log_noise], 1) - log_noise + q[-1] + q[1] - log1p((exp(q[1]) / 2.5) ** 2)
                + fsum(terms for _, terms in rows(q)))

    smooth = distance.apply(lambda x: exp(at[0] - x * exp(at[1])))
    kernel = smooth + 1e-5 * mp.eye(n)
    factor = mp.matrix([entries + [0] * (n - len(entries)) for entries, _ in rows(at)])
    correlation, cells = factor * factor.T, [(i, j) for i in range(n) for j in range(n)]
    (r1, q1), (r2, q2) = mp.eigsy(kernel), mp.eigsy(correlation)
    variance = r2 * r1.T + (exp(at[-1]) + 1e-5)
    rotated, inverse = q2.T * mp.matrix(d["y"]) * q1, variance.apply(lambda x: 1 / x)
    alpha = q2 * mp.matrix([[rotated[i, j] * inverse[i, j] for j in range(n)] for i in range(n)]) * q1.T
    by_kernel = (alpha.T * correlation * alpha - q1 * mp.diag(inverse.T * r2) * q1.T) / 2
    by_factor = ((alpha * kernel * alpha.T - q2 * mp.diag(inverse * r1) * q2.T) * factor).tolist()
    weights = [fsum(by_kernel[c] * smooth[c] for c in cells),
               -exp(at[1]) * fsum(by_kernel[c] * smooth[c] * distance[c] for c in cells),
               exp(at[-1]) * fsum(alpha[c] ** 2 - inverse[c] for c in cells) / 2]

    def tangent(q: Point) -> mpf:
        through_factor = fsum(fdot(zip(entries, by_row)) for (entries, _), by_row in zip(rows(q), by_factor))
        return prior(q) + through_factor + fdot(weights, [q[0], q[1], q[-1]])

    return prior(at) - fsum(rotated[c] ** 2 * inverse[c] + log(variance[c]) for c in cells) / 2, tangent


POSTERIORS: dict[str, Callable[[Data, Point], Expansion]] = {
    "censored_truncated": censored_truncated,
    "irt_2pl-irt_2pl": item_response,
    "synthetic_grid_RBF_kernels-kronecker_gp": kronecker,
}

for name, expand in POSTERIORS.items():
    folder = Path(sys.argv[1], "posteriors", name)
    data, probes = (json.loads((folder / file).read_text()) for file in ("data.json", "density.json"))
    for probe in probes:
        point, step = [mpf(x) for x in probe["Point"]], mpf(1e-20)
        value, local = expand(data, point)
        base = local(point)
        slopes = [(local([x + step * (i == j) for j, x in enumerate(point)]) - base) / step for i in range(len(point))]
        probe["Answer"] = [float(x) for x in (value, *slopes)]
    (folder / "exact.json").write_text(json.dumps(probes))
