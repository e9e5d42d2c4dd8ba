// Correlated varying intercepts and slopes with Student-t noise, laid out the
// way formula interfaces such as brms lay out their programs.
functions {
  matrix correlated_effects(matrix z, vector scale, matrix L) {
    return transpose(diag_pre_multiply(scale, L) * z);
  }
}
data {
  int<lower=1> N, K, N_1, M_1;
  vector[N] Y;
  matrix[N, K] X;
  array[N] int<lower=1> J_1;
  vector[N] Z_1_1, Z_1_2;
  int prior_only;
}
transformed data {
  int Kc = K - 1;
  matrix[N, Kc] Xc;
  vector[Kc] centre;
  for (k in 1:Kc) {
    centre[k] = mean(X[ : , k + 1]);
    Xc[ : , k] = X[ : , k + 1] - centre[k];
  }
}
parameters {
  vector[Kc] b;
  real Intercept;
  real<lower=0> sigma;
  real<lower=1> nu;
  vector<lower=0>[M_1] sd_1;
  matrix[M_1, N_1] z_1;
  cholesky_factor_corr[M_1] L_1;
}
transformed parameters {
  matrix[N_1, M_1] r_1 = correlated_effects(z_1, sd_1, L_1);
  real lprior = student_t_lpdf(Intercept | 3, 1, 2.5);
  lprior += student_t_lpdf(sigma | 3, 0, 2.5) - student_t_lccdf(0 | 3, 0, 2.5);
  lprior += gamma_lpdf(nu | 2, 0.1) - gamma_lccdf(1 | 2, 0.1);
  lprior += student_t_lpdf(sd_1 | 3, 0, 2.5) - M_1 * student_t_lccdf(0 | 3, 0, 2.5);
  lprior += lkj_corr_cholesky_lpdf(L_1 | 1);
}
model {
  if (!prior_only) {
    vector[N] mu = rep_vector(0.0, N);
    mu += Intercept + Xc * b;
    for (n in 1:N) {
      mu[n] += r_1[J_1[n], 1] * Z_1_1[n] + r_1[J_1[n], 2] * Z_1_2[n];
    }
    target += student_t_lpdf(Y | nu, mu, sigma);
  }
  target += lprior + std_normal_lpdf(to_vector(z_1));
}
generated quantities {
  real b_Intercept = Intercept - dot_product(centre, b);
  real<lower=-1, upper=1> cor_1 = multiply_lower_tri_self_transpose(L_1)[1, 2];
}
