// A reading of x² - 6x fits x = -1 as well as x = 7, and only the prior tells them apart.
parameters {
  real x;
}
model {
  x ~ normal(0, 10);
  7 ~ normal(square(x) - 6 * x, 0.5);
}
