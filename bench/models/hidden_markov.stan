// Poisson counts whose rate switches by a hidden Markov chain.
data {
  int<lower=1> N, K;
  array[N] int<lower=0> y;
}
parameters {
  array[K] simplex[K] move;
  positive_ordered[K] rate;
}
model {
  matrix[K, K] transition;
  matrix[K, N] log_lik;
  for (k in 1:K) {
    move[k] ~ dirichlet(1 + 4 * one_hot_vector(K, k));
    transition[k] = move[k]';
    for (n in 1:N) {
      log_lik[k, n] = poisson_lpmf(y[n] | rate[k]);
    }
  }
  rate ~ gamma(2, 0.3);
  target += hmm_marginal(log_lik, transition, uniform_simplex(K));
}
