data {
  int<lower=0> tosses;
  int<lower=0, upper=tosses> heads;
}
parameters {
  real<lower=0, upper=1> p;
}
model {
  heads ~ binomial(tosses, p);
}
