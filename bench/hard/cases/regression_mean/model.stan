// A funnel whose mean is a regression, with groups of very unequal size. The data are simulated.
data { int J; int K; int N; matrix[J, K] X; array[N] int group; vector[N] y; }
parameters { vector[K] beta; real<lower=0> tau; real<lower=0> sigma; vector[J] theta; }
transformed parameters { vector[J] expected = X * beta; }
model {
  beta ~ normal(0, 3);
  tau ~ exponential(1);
  sigma ~ exponential(1);
  theta ~ normal(expected, tau);
  y ~ normal(theta[group], sigma);
}
generated quantities { int small = tau < 0.1; }
