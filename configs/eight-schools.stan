// Each school's effect is drawn from a common normal distribution.
data {
  int<lower=1> J;            // schools
  vector[J] y;               // estimated effects
  vector<lower=0>[J] sigma;  // their standard errors
}
parameters {
  real mu;
  real<lower=0> tau;
  vector[J] z;  // effects in units of tau: this form has no funnel to trap a sampler
}
transformed parameters {
  vector[J] theta = mu + tau * z;
}
model {
  mu ~ normal(0, 5);
  tau ~ cauchy(0, 5);
  z ~ normal(0, 1);
  y ~ normal(theta, sigma);
}
