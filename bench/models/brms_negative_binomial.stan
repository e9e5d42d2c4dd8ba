// Overdispersed counts with an exposure and a varying intercept, laid out the
// way formula interfaces such as brms lay out their programs.
data {
  int<lower=1> N, Kc, N_1;
  array[N] int Y;
  matrix[N, Kc] Xc;
  vector[N] offsets;
  array[N] int<lower=1> J_1;
}
parameters {
  vector[Kc] b;
  real Intercept;
  real<lower=0> shape;
  vector<lower=0>[1] sd_1;
  array[1] vector[N_1] z_1;
}
transformed parameters {
  vector[N_1] r_1_1 = sd_1[1] * z_1[1];
  real lprior = student_t_lpdf(Intercept | 3, 0, 2.5) + inv_gamma_lpdf(shape | 0.4, 0.3);
  lprior += student_t_lpdf(sd_1 | 3, 0, 2.5) - student_t_lccdf(0 | 3, 0, 2.5);
}
model {
  vector[N] mu = Intercept + offsets;
  for (n in 1:N) {
    mu[n] += r_1_1[J_1[n]];
  }
  target += neg_binomial_2_log_glm_lpmf(Y | Xc, mu, b, shape);
  target += lprior + std_normal_lpdf(z_1[1]);
}
