// A funnel written as a loop, in which each element is the mean of the next. The data are simulated.
data { int T; vector[T] y; }
parameters { real<lower=0> tau; array[T] real level; }
model {
  target += normal_lpdf(tau | 0, 1) - normal_lccdf(0 | 0, 1);
  target += normal_lpdf(level[1] | 0, 5);
  for (t in 2:T) target += normal_lpdf(level[t] | level[t - 1], tau);
  for (t in 1:T) target += normal_lpdf(y[t] | level[t], 1);
}
generated quantities { int small = tau < 0.05; }
