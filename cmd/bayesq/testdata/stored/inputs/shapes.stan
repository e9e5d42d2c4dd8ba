// Every part has an exact posterior: a funnel, a pair that can trade labels, an integer, and x in one mode or two.
data { real far; }
parameters {
  real x;
  real log_scale;
  vector[3] effect;
  vector[2] pair;
  int<lower=0, upper=3> heads;
}
model {
  target += log_mix(0.3, normal_lpdf(x | far, 1), normal_lpdf(x | 0, 1));
  log_scale ~ normal(0, 1.5);
  effect ~ normal([0, 1, 2], exp(log_scale));
  target += log_mix(0.5, normal_lpdf(pair | [-6, 6], 1), normal_lpdf(pair | [6, -6], 1));
  heads ~ binomial(3, 0.3);
}
generated quantities {
  real standard = effect[1] / exp(log_scale);
}
