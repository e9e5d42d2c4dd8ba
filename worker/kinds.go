package worker

import "github.com/bayesq/bayesq/internal/cluster/task"

// handlers returns what a worker can do: one entry for each type of task.
func handlers() []handler {
	return []handler{
		handle(task.Sleep, sleep),
		handle(task.Sample, sampleChain),
		handle(task.Estimate, estimateNGrams),
		handle(task.RunTrial, runTrial),
		handle(task.CountExamples, countExamples),
	}
}
