// One of three sources is right. Their sum is taken in a function, with the largest term factored out.
functions {
  real sources_lpdf(vector x, array[] vector centre, vector width, vector weight) {
    vector[rows(weight)] lp;
    for (k in 1:rows(weight)) lp[k] = log(weight[k]) - rows(x) * log(sqrt(2 * pi()) * width[k]) - 0.5 * squared_distance(x, centre[k]) / square(width[k]);
    real top = max(lp);
    return top + log(sum(exp(lp - top)));
  }
}
data { int D; array[3] vector[D] centre; vector[3] width; simplex[3] weight; }
parameters { vector[D] x; }
model { x ~ sources(centre, width, weight); }
generated quantities { int first = distance(x, centre[1]) < 0.5; int second = distance(x, centre[2]) < 1.5; }
