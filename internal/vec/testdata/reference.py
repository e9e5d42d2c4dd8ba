"""Write reference.tsv: python reference.py > reference.tsv"""

import random
from collections.abc import Callable

import mpmath as mp

mp.mp.prec = 200
rng = random.Random(1)


def between(lo: float, hi: float) -> list[float]:
    return [rng.uniform(lo, hi) for _ in range(10)]


def decades(lo: float, hi: float) -> list[float]:
    return [10**x for x in between(lo, hi)]


def both_signs(xs: list[float]) -> list[float]:
    return [x * rng.choice((-1, 1)) for x in xs]


def normal_quantile(log_p: mp.mpf) -> mp.mpf:
    if log_p > -20:
        return mp.sqrt(2) * mp.erfinv(2 * mp.exp(log_p) - 1)
    return mp.findroot(lambda x: mp.log(mp.ncdf(x)) / log_p - 1, -mp.sqrt(-2 * log_p))


small = both_signs(decades(-20, 0))
positive = decades(-300, 300) + between(0.5, 2) + between(0, 10) + [5e-324, 1e-310, 1.7e308]
angles = small + between(-10, 10) + both_signs(decades(1, 12) + decades(12, 300)) + [float(mp.pi), float(mp.pi / 2)]
wide = small + between(-2, 2) + between(-40, 40) + between(-700, 700)
gammas = decades(-20, 0) + between(0, 3) + between(1, 12) + decades(1, 2.2) + [1 + 1e-9, 2 - 1e-9, 8.0, -0.5, -7.3, -1e-5]
unit = small + between(-1, 1) + [1 - x for x in decades(-15, -1)]
cases: dict[str, tuple[Callable[[mp.mpf], mp.mpf], list[float]]] = {
    "Exp": (mp.exp, wide + [709.7, -708.2, -720.0, -745.0]),
    "Expm1": (mp.expm1, wide),
    "Log": (mp.log, positive),
    "Log2": (lambda x: mp.log(x, 2), positive),
    "Log10": (mp.log10, positive),
    "Log1p": (mp.log1p, positive + small + between(-1, 0)),
    "Log1pExp": (lambda x: mp.log1p(mp.exp(x)), wide),
    "InvLogit": (lambda x: 1 / (1 + mp.exp(-x)), wide),
    "Lgamma": (lambda x: mp.log(abs(mp.gamma(x))), gammas + decades(2, 30)),
    "Gamma": (mp.gamma, gammas),
    "Digamma": (mp.digamma, gammas + decades(2, 30) + [1.4616321449683622]),
    "Trigamma": (lambda x: mp.psi(1, x), gammas),
    "Tetragamma": (lambda x: mp.psi(2, x), gammas),
    "Sin": (mp.sin, angles),
    "Cos": (mp.cos, angles),
    "Tan": (mp.tan, angles),
    "Asin": (mp.asin, unit),
    "Acos": (mp.acos, unit),
    "Atan": (mp.atan, wide),
    "Sinh": (mp.sinh, wide + [710.2]),
    "Cosh": (mp.cosh, wide + [710.2]),
    "Tanh": (mp.tanh, wide),
    "Asinh": (mp.asinh, wide + decades(0, 300)),
    "Acosh": (mp.acosh, [1 + x for x in decades(-15, 2) + decades(0, 300)]),
    "Atanh": (mp.atanh, unit),
    "Cbrt": (mp.cbrt, positive),
    "Erf": (mp.erf, small + between(-1, 1) + between(-6, 6)),
    "Erfc": (mp.erfc, small + between(-1, 1) + between(-6, 6) + between(6, 26)),
    "Erfcx": (lambda x: mp.erfc(x) * mp.exp(x * x), between(-6, 8) + decades(0, 8)),
    "InvPhi": (lambda p: normal_quantile(mp.log(p)), between(0, 1) + decades(-300, 0) + [0.5 + 1e-9, 1 - 1e-12]),
    "InvLogPhi": (normal_quantile, [-x for x in decades(-20, -1) + decades(0, 12)]),
    "Log1mExp": (lambda x: mp.log(-mp.expm1(x)), [-x for x in decades(-20, 0) + between(0, 60)]),
    "Phi": (mp.ncdf, small + between(-6, 9)),
    "LogPhi": (lambda z: mp.log(mp.ncdf(z)), small + between(-12, 6) + [-x for x in decades(1, 9)]),
    "LogPhiDerivative": (lambda z: mp.npdf(z) / mp.ncdf(z), between(-12, 6) + [-x for x in decades(1, 9)]),
    "PowOf1.3": (lambda y: mp.mpf(1.3) ** y, wide + [3.0, -17.0, 900.0]),
    "PowTo2.7": (lambda x: x ** mp.mpf(2.7), decades(-100, 100) + between(0, 3)),
}
print(f"# function, argument and value, from mpmath {mp.__version__}")
for name, (f, xs) in cases.items():
    for x in xs:
        print(f"{name}\t{x!r}\t{float(f(mp.mpf(x)))!r}")
