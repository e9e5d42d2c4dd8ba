"""Fills in the `// mpmath` comments of the .cases files given as arguments.

It evaluates textbook formulas at high precision, and differentiates them
numerically. It knows only the distributions for which CmdStan's numbers will not do.
"""

import re
import sys
from collections.abc import Callable
from pathlib import Path

import mpmath as mp
from mpmath import betainc, exp, gammainc, inf, log, loggamma, mpf, ncdf, npdf, pi

mp.mp.dps = 60
Formula = Callable[..., mpf]
Tails = tuple[mpf, mpf]


def gamma_tails(a: mpf, x: mpf) -> Tails:
    return gammainc(a, 0, x, regularized=True), gammainc(a, x, inf, regularized=True)


def beta_tails(a: mpf, b: mpf, x: mpf) -> Tails:
    return betainc(a, b, 0, x, regularized=True), betainc(b, a, 0, 1 - x, regularized=True)


def student_tails(y: mpf, nu: mpf, mu: mpf, sigma: mpf) -> Tails:
    t = (y - mu) / sigma
    far, _ = beta_tails(nu / 2, mpf(0.5), nu / (nu + t * t))
    return (far / 2, 1 - far / 2) if t < 0 else (1 - far / 2, far / 2)


def mass(density: Formula, start: mpf, end: mpf) -> mpf:
    """Integrates over panels that widen from start, relative to the density there."""
    cuts = [start + (end - start) * mpf(4) ** -k for k in range(8, -1, -1)]
    return abs(mp.quad(lambda x: density(x) / density(start), [start, *cuts], method="gauss-legendre")) * density(start)


def von_mises_tails(y: mpf, mu: mpf, kappa: mpf) -> Tails:
    below, above = (mass(lambda t: exp(kappa * mp.cos(t - mu)), y, end) for end in (-pi, pi))
    return below / (below + above), above / (below + above)


def skew_normal_tails(y: mpf, mu: mpf, sigma: mpf, alpha: mpf) -> Tails:
    z = (y - mu) / sigma
    below, above = (mass(lambda t: 2 * npdf(t) * ncdf(alpha * t), z, end) for end in (z - 12, z + 12))
    return below, above


def exp_mod_normal_tails(y: mpf, mu: mpf, sigma: mpf, rate: mpf) -> Tails:
    z, v = (y - mu) / sigma, sigma * rate
    shifted = exp(v * v / 2 - v * z) * ncdf(z - v)
    return ncdf(z) - shifted, ncdf(-z) + shifted


def beta_binomial(n: mpf, trials: mpf, a: mpf, b: mpf) -> mpf:
    return mp.binomial(trials, n) * mp.beta(n + a, trials - n + b) / mp.beta(a, b)


def beta_neg_binomial(n: mpf, r: mpf, a: mpf, b: mpf) -> mpf:
    return mp.beta(n + r, a + b) / mp.beta(r, a) * mp.rf(b, n) / mp.factorial(n)


def summed(pmf: Formula) -> Callable[..., Tails]:
    def tails(n: mpf, *parameters: mpf) -> Tails:
        below = mp.fsum(pmf(k, *parameters) for k in range(int(n) + 1))
        return below, 1 - below

    return tails


def ordered_probit(y: mpf, eta: mpf, cuts: list[mpf]) -> mpf:
    lo, hi = ([-inf, *cuts, inf][int(y) + i] - eta for i in (-1, 0))
    return log(ncdf(hi) - ncdf(lo) if lo < 0 else ncdf(-lo) - ncdf(-hi))


def neg_binomial_2(n: mpf, mu: mpf, phi: mpf) -> mpf:
    return loggamma(n + phi) - loggamma(phi) - loggamma(n + 1) + n * log(mu / (mu + phi)) - phi * mp.log1p(mu / phi)


def student_t(y: mpf, nu: mpf, mu: mpf, sigma: mpf) -> mpf:
    return -log(mp.beta(nu / 2, 0.5) * mp.sqrt(nu) * sigma) - (nu + 1) / 2 * mp.log1p(((y - mu) / sigma) ** 2 / nu)


def poisson_log_glm(n: mpf, x: list[list[mpf]], alpha: mpf, beta: list[mpf]) -> mpf:
    return mp.fsum(n * eta - exp(eta) - loggamma(n + 1) for eta in (alpha + mp.fdot(row, beta) for row in x))


TAILS: dict[str, Callable[..., Tails]] = {
    "std_normal": lambda y: (ncdf(y), ncdf(-y)),
    "normal": lambda y, mu, sigma: (ncdf(y, mu, sigma), ncdf(-y, -mu, sigma)),
    "student_t": student_tails,
    "cauchy": lambda y, mu, sigma: student_tails(y, mpf(1), mu, sigma),
    "skew_normal": skew_normal_tails,
    "exp_mod_normal": exp_mod_normal_tails,
    "von_mises": von_mises_tails,
    "gumbel": lambda y, mu, beta: (exp(-exp((mu - y) / beta)), -mp.expm1(-exp((mu - y) / beta))),
    "gamma": lambda y, a, rate: gamma_tails(a, y * rate),
    "inv_gamma": lambda y, a, scale: gamma_tails(a, scale / y)[::-1],
    "chi_square": lambda y, nu: gamma_tails(nu / 2, y / 2),
    "inv_chi_square": lambda y, nu: gamma_tails(nu / 2, 1 / (2 * y))[::-1],
    "scaled_inv_chi_square": lambda y, nu, s: gamma_tails(nu / 2, nu * s * s / (2 * y))[::-1],
    "beta": lambda y, a, b: beta_tails(a, b, y),
    "beta_proportion": lambda y, mu, kappa: beta_tails(mu * kappa, (1 - mu) * kappa, y),
    "loglogistic": lambda y, scale, shape: (1 / (1 + (scale / y) ** shape), 1 / (1 + (y / scale) ** shape)),
    "poisson": lambda n, rate: gamma_tails(n + 1, rate)[::-1],
    "binomial": lambda n, trials, p: beta_tails(trials - n, n + 1, 1 - p),
    "neg_binomial_2": summed(lambda n, mu, phi: exp(neg_binomial_2(n, mu, phi))),
    "beta_binomial": summed(beta_binomial),
    "beta_neg_binomial": summed(beta_neg_binomial),
}

FUNCTIONS: dict[str, Formula] = {
    "log": log,
    "gamma_q": lambda a, x: gamma_tails(a, x)[1],
    "ordered_probit_lpmf": ordered_probit,
    "neg_binomial_2_lpmf": neg_binomial_2,
    "neg_binomial_2_log_lpmf": lambda n, eta, phi: neg_binomial_2(n, exp(eta), phi),
    "beta_binomial_lpmf": lambda *args: log(beta_binomial(*args)),
    "student_t_lpdf": student_t,
    "poisson_log_glm_lpmf": poisson_log_glm,
    "exp": exp,
}
for name, both in TAILS.items():
    FUNCTIONS[name + "_cdf"] = lambda *args, both=both: both(*args)[0]
    FUNCTIONS[name + "_lcdf"] = lambda *args, both=both: log(both(*args)[0])
    FUNCTIONS[name + "_lccdf"] = lambda *args, both=both: log(both(*args)[1])

NUMBER = r"(?<![\w.])-?\d+\.?\d*(?:e-?\d+)?"


def answer(code: str) -> list[mpf]:
    """Returns the value and gradient of a case whose arguments are scalars or in square brackets."""
    point: list[mpf] = []

    def parameter(match: re.Match[str]) -> str:
        point.append(mpf(float(match[0])))
        return f"p{len(point)}"

    code = re.sub(rf"@(\[[^]]*\]|{NUMBER})", lambda m: re.sub(NUMBER, parameter, m[1]), code)
    code = re.sub(NUMBER, r"mpf(\g<0>)", code).replace("|", ",").replace("'", "")

    def at(moved: int, step: mpf) -> mpf:
        values = {f"p{i + 1}": x + step * (i == moved) for i, x in enumerate(point)}
        return eval(code, {"mpf": mpf, **FUNCTIONS, **values})

    steps = [mpf(1e-15) * (abs(x) or 1) for x in point]
    return [at(0, mpf(0)), *((at(i, h) - at(i, -h)) / (2 * h) for i, h in enumerate(steps))]


def fill(match: re.Match[str]) -> str:
    return match[0] + "".join(f" {float(x):.15g}" for x in answer(match[1]))


for path in map(Path, sys.argv[1:]):
    path.write_text(re.sub(r"(?m)^(.*) // mpmath$", fill, path.read_text()))
