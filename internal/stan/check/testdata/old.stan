// Each case has syntax from before Stan 2.33, and must pass with one warning.
# comment
---
data { int N; real y[N]; vector<lower=0>[2] v[N, 3]; }
model { vector[2] first; first <- v[1, 3]; y[1] ~ normal(first[1]<-1, 1); }
---
functions { real[] f(real[,] x, vector[] v) { return x[1]; } }
---
model { increment_log_prob(1); }
---
model { target += get_lp(); }
---
model { target += if_else(1, 2, 3); }
---
model { target += normal_log(1, 0, 1) + poisson_log(1, 2) + poisson_log_log(1, 2); }
---
model { target += normal_cdf_log(1, 0, 1) + normal_ccdf_log(1, 0, 1); }
---
model { target += normal_cdf(1, 0, 1); }
---
model { target += fabs(-1) + multiply_log(1, 2) + binomial_coefficient_log(3, 2) + cov_exp_quad({1.0}, 1, 1); }
---
functions {
  real own_log(real y, real a) { return -a * y; }
  real own_ccdf_log(real y, real a) { return -a * y; }
}
model { 1 ~ own(2) T[0, ]; }
---
model { real x = 1; if (x && !x) x = 2; }
---
data { real offset; real lower; }
parameters { real<lower=lower> x; }
model { real jacobian = offset; jacobian += 1; }
