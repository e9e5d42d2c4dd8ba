// Gaussian process regression with a Matérn kernel, the function integrated out.
data {
  int<lower=1> N;
  array[N] real x;
  vector[N] y;
}
parameters {
  real<lower=0> length_scale, amplitude, noise;
}
model {
  matrix[N, N] K = add_diag(gp_matern52_cov(x, amplitude, length_scale), square(noise));
  length_scale ~ inv_gamma(4, 6);
  amplitude ~ std_normal();
  noise ~ std_normal();
  y ~ multi_normal_cholesky(zeros_vector(N), cholesky_decompose(K));
}
