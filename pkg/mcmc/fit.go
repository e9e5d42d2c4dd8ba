package mcmc

func (c *Chain) largestRank() int { return 0 }

func (c *Chain) fitMetric(older, newer *window) metric {
	return newMetric(fitScales(pooled(older.Position, newer.Position), pooled(older.Gradient, newer.Gradient), c.metric.Scale), nil, nil)
}
