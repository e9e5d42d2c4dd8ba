// A level that creeps, and sometimes jumps. The data are simulated.
data { int T; vector[T] y; }
parameters { real<lower=0> tau; vector[T] x; }
model {
  tau ~ normal(0, 0.5);
  x[1] ~ normal(0, 5);
  for (t in 2:T) target += log_mix(0.9, normal_lpdf(x[t] | x[t - 1], tau), normal_lpdf(x[t] | x[t - 1], 5));
  y ~ normal(x, 1);
}
generated quantities { int small = tau < 0.1; }
