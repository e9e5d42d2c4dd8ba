// Binary outcomes whose log odds are a Gaussian process over the plane.
data {
  int<lower=1> N;
  array[N] vector[2] x;
  array[N] int<lower=0, upper=1> y;
}
parameters {
  real<lower=0> length_scale, amplitude;
  real level;
  vector[N] z;
}
model {
  matrix[N, N] K = gp_exp_quad_cov(x, amplitude, length_scale) + diag_matrix(rep_vector(1e-6, N));
  length_scale ~ inv_gamma(5, 5);
  amplitude ~ std_normal();
  level ~ std_normal();
  z ~ std_normal();
  y ~ bernoulli_logit(level + cholesky_decompose(K) * z);
}
