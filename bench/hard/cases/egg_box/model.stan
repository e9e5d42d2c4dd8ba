// The egg box of Feroz, Hobson and Bridges (2009): eighteen modes, some cut by the bounds.
parameters { real<lower=0, upper=10 * pi()> x; real<lower=0, upper=10 * pi()> y; }
model { target += (2 + cos(x / 2) * cos(y / 2)) ^ 5; }
generated quantities { int edge = x < pi(); int left = x < 5 * pi(); }
