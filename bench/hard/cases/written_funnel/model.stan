// A funnel whose normal density is written out. The data are simulated.
data { int J; vector[J] y; vector[J] se; }
parameters { real mu; real log_tau; vector[J] theta; }
model {
  mu ~ normal(0, 5);
  log_tau ~ normal(-1, 1.5);
  target += -J * (log_tau + 0.5 * log(2 * pi())) - 0.5 * dot_self(theta - mu) / exp(2 * log_tau);
  y ~ normal(theta, se);
}
generated quantities { int small = log_tau < -2.5; }
