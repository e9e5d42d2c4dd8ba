// The twin Gaussian shells of Feroz, Hobson and Bridges (2009).
data { int D; }
transformed data {
  vector[D] centre = rep_vector(0, D);
  centre[1] = 3.5;
}
parameters { vector<lower=-6, upper=6>[D] x; }
model { target += log_sum_exp(normal_lpdf(2 | distance(x, centre), 0.1), normal_lpdf(2 | distance(x, -centre), 0.1)); }
generated quantities { int right = x[1] > 0; }
