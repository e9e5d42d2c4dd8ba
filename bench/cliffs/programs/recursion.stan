// Adaptive Simpson quadrature of a hazard, which halves an interval until its parts agree
functions {
  real hazard(real t, real a, real b) { return exp(a + b * t / (1 + t * t)); }
  real area(real lo, real hi, real f_lo, real f_mid, real f_hi, real a, real b) {
    real mid = (lo + hi) / 2;
    real f_left = hazard((lo + mid) / 2, a, b);
    real f_right = hazard((mid + hi) / 2, a, b);
    real whole = (hi - lo) * (f_lo + 4 * f_mid + f_hi) / 6;
    real halves = (hi - lo) * (f_lo + 4 * f_left + 2 * f_mid + 4 * f_right + f_hi) / 12;
    if (abs(halves - whole) < 1e-6) return halves;
    return area(lo, mid, f_lo, f_left, f_mid, a, b) + area(mid, hi, f_mid, f_right, f_hi, a, b);
  }
}
data { int N; vector[N] t; }
parameters { real a; real<lower=0> b; }
model {
  a ~ std_normal(); b ~ lognormal(0, 0.5);
  for (n in 1:N)
    target += log(hazard(t[n], a, b)) - area(0, t[n], hazard(0, a, b), hazard(t[n] / 2, a, b), hazard(t[n], a, b), a, b);
}
