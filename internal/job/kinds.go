package job

// Kinds returns an empty Spec of each kind of job.
func Kinds() []Spec {
	return []Spec{
		new(MCMC),
		new(NGram),
		new(BO),
		new(NaiveBayes),
		new(Probe),
	}
}
