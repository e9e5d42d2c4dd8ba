// A high, narrow mode beside a low, wide one, in a dozen dimensions.
data { int D; vector[D] sharp; vector[D] blurred; }
parameters { vector[D] theta; }
model {
  theta ~ normal(0, 4);
  target += log_mix(0.5, normal_lpdf(sharp | theta, 0.1), normal_lpdf(blurred | theta, 1));
}
generated quantities { int narrow = distance(theta, sharp) < 1; }
