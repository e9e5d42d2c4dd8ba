// weigh reduces a value to one number that depends on every element, its place, and the shape.
real weigh(real x) { return x; }
real weigh(vector x) {
  real total = 0.11 * size(x);
  for (i in 1:size(x)) total += weigh(x[i]) * (0.11 + 1 / (i + 0.11));
  return total;
}
real weigh(row_vector x) {
  real total = 0.17 * size(x);
  for (i in 1:size(x)) total += weigh(x[i]) * (0.17 + 1 / (i + 0.17));
  return total;
}
real weigh(matrix x) {
  real total = 0.13 * rows(x) + 0.29 * cols(x);
  for (j in 1:cols(x)) for (i in 1:rows(x)) total += x[i, j] * (0.1 + 1 / (0.37 * i + 0.61 * j * j));
  return total;
}
real weigh(array[] real x) {
  real total = 0.19 * size(x);
  for (i in 1:size(x)) total += weigh(x[i]) * (0.19 + 1 / (i + 0.19));
  return total;
}
real weigh(array[,] real x) {
  real total = 0.23 * size(x);
  for (i in 1:size(x)) total += weigh(x[i]) * (0.23 + 1 / (i + 0.23));
  return total;
}
real weigh(array[,,] real x) {
  real total = 0.31 * size(x);
  for (i in 1:size(x)) total += weigh(x[i]) * (0.31 + 1 / (i + 0.31));
  return total;
}
real weigh(array[] vector x) {
  real total = 0.41 * size(x);
  for (i in 1:size(x)) total += weigh(x[i]) * (0.41 + 1 / (i + 0.41));
  return total;
}
real weigh(array[] row_vector x) {
  real total = 0.43 * size(x);
  for (i in 1:size(x)) total += weigh(x[i]) * (0.43 + 1 / (i + 0.43));
  return total;
}
real weigh(array[] matrix x) {
  real total = 0.47 * size(x);
  for (i in 1:size(x)) total += weigh(x[i]) * (0.47 + 1 / (i + 0.47));
  return total;
}
