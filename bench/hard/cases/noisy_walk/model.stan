// A funnel whose neck is in the likelihood: as sigma shrinks, the states close in on the data, which are simulated.
data { int T; vector[T] y; }
parameters { real<lower=0> tau; real<lower=0> sigma; vector[T] level; }
model {
  tau ~ normal(0, 1);
  sigma ~ normal(0, 1);
  level[1] ~ normal(0, 5);
  level[2:] ~ normal(level[:T - 1], tau);
  y ~ normal(level, sigma);
}
generated quantities { int smooth = tau < 0.5; int exact = sigma < 0.2; }
