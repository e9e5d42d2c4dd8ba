parameters {
  real x;
}
model {
  target += log_sum_exp(normal_lpdf(x | -20, 1), normal_lpdf(x | 20, 1));
}
