# Prints Branin's function of the two arguments.
BEGIN {
	x1 = ARGV[1]; x2 = ARGV[2]; pi = atan2(0, -1)
	valley = x2 - 5.1 * x1 * x1 / (4 * pi * pi) + 5 * x1 / pi - 6
	printf "%.10g\n", valley * valley + 10 * (1 - 1 / (8 * pi)) * cos(x1) + 10
}
