// A mixture of K normals, the labels summed out.
data {
  int<lower=1> N, K;
  array[N] real y;
}
parameters {
  simplex[K] weight;
  ordered[K] mu;
  vector<lower=0>[K] sigma;
}
model {
  vector[K] log_weight = log(weight);
  weight ~ dirichlet(rep_vector(5, K));
  mu ~ normal(linspaced_vector(K, -4, 4), 1.5);
  sigma ~ lognormal(0, 0.4);
  for (obs in y) {
    vector[K] joint = log_weight;
    for (k in 1:K) {
      joint[k] += normal_lpdf(obs | mu[k], sigma[k]);
    }
    target += log_sum_exp(joint);
  }
}
generated quantities {
  int label = categorical_rng(weight);
}
