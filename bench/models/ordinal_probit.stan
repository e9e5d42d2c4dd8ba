// An ordered probit with its category probabilities written out.
data {
  int<lower=1> N, K;
  int<lower=2> C;
  array[N] row_vector[K] x;
  array[N] int<lower=1, upper=C> y;
}
parameters {
  vector[K] beta;
  ordered[C - 1] cut;
}
model {
  beta ~ normal(0, 2);
  cut ~ normal(0, 3);
  for (n in 1:N) {
    real eta = x[n] * beta;
    vector[C] p;
    p[1] = Phi(cut[1] - eta);
    for (c in 2:(C - 1)) {
      p[c] = Phi(cut[c] - eta) - Phi(cut[c - 1] - eta);
    }
    p[C] = Phi(eta - cut[C - 1]);
    target += log(p[y[n]]);
  }
}
