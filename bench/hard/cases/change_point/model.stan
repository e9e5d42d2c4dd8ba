// Simulated counts rise and fall back, and the model allows one change: it is at either end of the rise.
data { int N; array[N] int y; }
parameters { real<lower=0> before; real<lower=0> after; int<lower=1, upper=N - 1> k; }
model {
  before ~ gamma(2, 0.05);
  after ~ gamma(2, 0.05);
  for (n in 1:N) y[n] ~ poisson(n <= k ? before : after);
}
generated quantities { int early = 2 * k < N; }
