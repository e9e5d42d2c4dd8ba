package limits

// BesselOrder is the largest order of a Bessel function, whose cost grows with its order.
const BesselOrder = 100_000
