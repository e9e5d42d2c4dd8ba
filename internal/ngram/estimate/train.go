package estimate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/ngram/corpus"
	"github.com/bayesq/bayesq/internal/ngram/lmfile"
	"github.com/bayesq/bayesq/pkg/ngram"
)

// Options are the checked settings of a training.
type Options struct {
	lmfile.Settings
	Order           int
	K               float64
	Weights         []float64 // of each order, perhaps after that of the uniform distribution
	Prune           []int     // by order, never falling; the last repeats
	MaxNgrams       int64     // 0 for all
	MinCount        int
	VocabSize       int
	Earlier         lmfile.Narrowing // of the runs whose counts are read
	Format          corpus.Format
	Words           bool
	StrictDiscounts bool
	Partitions      int // 0 to choose
}

// A Stage is a set of tasks that may run at once.
type Stage struct {
	Name, Title string
	Tasks       []Task
	// Each, unless nil, takes the outcomes, several at a time and in any order, while other tasks still run.
	Each func(ctx context.Context, task int, outcome Outcome) error
}

// A Cluster runs tasks, and keeps what they write.
type Cluster interface {
	Run(ctx context.Context, stage Stage) ([]Outcome, error)
	// Release deletes whole blobs that no later stage reads.
	Release(ctx context.Context, blobs ...Blob)
	// Publish makes a whole blob a file of the run folder.
	Publish(ctx context.Context, blob Blob, name string) error
	// Open reads a file that was published.
	Open(ctx context.Context, name string) (lmfile.File, error)
}

// A Result describes a model whose files are published. A run's journal stores it.
type Result struct {
	Summary  lmfile.Summary `json:"summary"`
	Warnings []string       `json:"warnings"`
}

// A training holds the outcomes of the stages so far.
type training struct {
	Options
	Result
	plan    Plan
	cluster Cluster

	scans    []*scanned // of the corpus, the held-out text and the given vocabulary
	vocab    *ranked
	ranges   ranges
	kept     *Sections   // by max_ngrams
	runs     []*Sections // of the corpus
	devRuns  []*Sections
	trees    []*merged
	totals   *gathered
	smoother smoother
	backoffs []*Sections
}

// Train runs every stage. Called again, it asks for the same tasks under the same names.
func Train(ctx context.Context, cluster Cluster, plan Plan, options Options) (*Result, error) {
	t := &training{Options: options, plan: plan, cluster: cluster}
	t.Summary.Settings = options.Settings
	for _, stage := range []func(context.Context) error{t.scan, t.rank, t.count, t.merge, t.gather, t.limit, t.fit, t.evaluate, t.backoff, t.write} {
		if err := stage(ctx); err != nil {
			return nil, err
		}
	}
	return &t.Result, nil
}

func (t *training) run(ctx context.Context, name, title string, tasks ...Task) ([]Outcome, error) {
	if len(tasks) == 0 {
		return nil, nil
	}
	return t.cluster.Run(ctx, Stage{Name: name, Title: title, Tasks: t.complete(tasks)})
}

// complete fills in what all tasks share.
func (t *training) complete(tasks []Task) []Task {
	for i := range tasks {
		tasks[i].Order = t.Order
		if t.vocab != nil {
			tasks[i].Vocabulary = t.vocab.Size
		}
	}
	return tasks
}

func (t *training) warn(format string, args ...any) {
	t.Warnings = append(t.Warnings, fmt.Sprintf(format, args...))
}

func each[T, U any](items []T, f func(T) U) []U {
	results := make([]U, len(items))
	for i, item := range items {
		results[i] = f(item)
	}
	return results
}

func sectionsOf(outcomes []Outcome) []*Sections {
	return each(outcomes, func(o Outcome) *Sections { return o.Sections })
}

func (t *training) threshold(order int) uint64 {
	if len(t.Prune) == 0 {
		return 0
	}
	return uint64(t.Prune[min(order, len(t.Prune))-1])
}

// treeCount returns how many trees there are. A unigram model needs none.
func (t *training) treeCount() int {
	if t.Order == 1 {
		return 0
	}
	return len(t.ranges.bounds)
}

func (t *training) scan(ctx context.Context) error {
	tokenizer := ngram.Tokenizer{Kind: ngram.TokenKind(t.Tokenizer), Lowercase: t.Lowercase, Normalize: t.Normalize, CCNet: t.CCNet}
	var tasks []Task
	for i, pieces := range slices.Concat(t.plan.Corpus, t.plan.Dev, t.plan.Vocab) {
		scan := &scanTask{pieces, t.Format, tokenizer, t.Splitting(), t.BlankLines, t.plan.BatchBytes, t.plan.ChunkWords, t.plan.SampleEvery}
		if i >= len(t.plan.Corpus)+len(t.plan.Dev) {
			scan.Format, scan.Tokenizer, scan.Split = corpus.Format{}, ngram.Tokenizer{}, lmfile.SplitLines
		}
		tasks = append(tasks, Task{Scan: scan})
	}
	outcomes, err := t.run(ctx, "scan", "Reading the text", tasks...)
	if err != nil {
		return err
	}
	t.scans = each(outcomes, func(o Outcome) *scanned { return o.Scanned })
	return nil
}

func (t *training) warnOfText() {
	var odd oddities
	for _, s := range t.scans[:len(t.plan.Corpus)+len(t.plan.Dev)] {
		odd.add(s.Oddities)
	}
	t.Summary.Skipped = odd.Skipped
	if odd.Skipped > 0 {
		t.warn("lines skipped because they could not be read: %d", odd.Skipped)
	}
	if odd.PassedOver.Count > 0 {
		t.warn("%s", odd.PassedOver)
	}
	if odd.Boundaries > 0 {
		t.warn("the text holds %d literal <s> or </s>; they were left out, because every sentence gets its own", odd.Boundaries)
	}
	if odd.CRs >= t.vocab.Sentences {
		t.warn("many lines or records hold a CR, which counts as a space; if it ends a sentence, set split to sentences")
	}
	if t.vocab.Unsegmented {
		t.warn("much of the text is Chinese or Japanese without spaces, so whole phrases count as words; set tokenizer to words or chars")
	}
}

func (t *training) rank(ctx context.Context) error {
	chunks := each(t.scans, func(s *scanned) Blob { return s.Chunks })
	dev, given := len(t.plan.Corpus), len(t.plan.Corpus)+len(t.plan.Dev)
	rank := &rankTask{
		Corpus: chunks[:dev], Dev: chunks[dev:given], Given: chunks[given:],
		MinCount: uint64(t.MinCount), MaxWords: t.VocabSize, PruneWords: t.threshold(1), Partitions: t.Partitions, MinWordMemory: t.plan.MinWordMemory,
	}
	for _, s := range t.scans[:dev] {
		rank.Samples += s.Samples
	}
	for _, s := range t.scans {
		rank.Words += s.Words
	}
	outcomes, err := t.run(ctx, "rank", "Ranking the words", Task{Rank: rank})
	if err != nil {
		return err
	}
	t.vocab = outcomes[0].Ranked
	t.ranges = newRanges(t.vocab.Bounds, max(mostRanges(t.vocab.Tokens, int64(t.vocab.Size), partitionTokens/4), t.plan.FewestRanges))
	t.Summary.Order, t.Summary.Sentences, t.Summary.Tokens = t.Order, t.vocab.Sentences, t.vocab.Tokens
	t.Summary.Pruned = t.threshold(t.Order) > 0
	t.warnOfText()
	if t.vocab.Tokens == 0 {
		return badinput.Errorf("the corpus is empty: it holds no words (lines skipped as invalid: %d)", t.Summary.Skipped)
	}
	t.Summary.Narrowing = &lmfile.Narrowing{}
	if t.vocab.Unknown > literalUnknowns(t.scans[:dev]) || t.Earlier != (lmfile.Narrowing{}) {
		t.Summary.Narrowing = t.Earlier.With(lmfile.Narrowing{MinCount: t.MinCount, VocabSize: t.VocabSize, Listed: len(t.plan.Vocab) > 0})
	}
	if len(t.plan.Vocab) > 0 && t.vocab.Unknown == t.vocab.Tokens {
		return badinput.Errorf("no word of the corpus is in the vocabulary, so the model would know only <unk>; vocab must list a word to a line, as the tokenizer cuts them")
	}
	return nil
}

func literalUnknowns(scans []*scanned) (n int64) {
	for _, s := range scans {
		n += s.Unknowns
	}
	return n
}

func (t *training) count(ctx context.Context) error {
	var tasks, devTasks []Task
	maps := 0
	for i, s := range t.scans[:len(t.plan.Corpus)+len(t.plan.Dev)] {
		for _, b := range s.Batches {
			task := Task{Count: &countTask{b, t.vocab.Maps[maps], s.Weighted, t.ranges.bounds}}
			maps++
			if b.Entries > 0 && i >= len(t.plan.Corpus) {
				devTasks = append(devTasks, task)
			} else if b.Entries > 0 && t.Order > 1 {
				tasks = append(tasks, task)
			}
		}
	}
	if len(t.plan.Dev) > 0 && len(devTasks) == 0 {
		return badinput.Errorf("the dev text is empty: it holds no words")
	}
	outcomes, err := t.run(ctx, "count", "Counting n-grams", append(tasks, devTasks...)...)
	if err != nil {
		return err
	}
	t.runs, t.devRuns = sectionsOf(outcomes[:len(tasks)]), sectionsOf(outcomes[len(tasks):])
	t.cluster.Release(ctx, each(t.scans, func(s *scanned) Blob { return s.Whole })...)
	return nil
}

func (t *training) merge(ctx context.Context) error {
	if err := t.mergeRuns(ctx, "merge"); err != nil {
		return err
	}
	t.Summary.PartitionRecords = append([]int64{}, slices.Concat(each(t.trees, func(m *merged) []int64 { return m.Records })...)...)
	if t.MaxNgrams == 0 {
		t.cluster.Release(ctx, wholes(t.runs)...)
	}
	return nil
}

func (t *training) mergeRuns(ctx context.Context, name string) error {
	tasks := make([]Task, t.treeCount())
	for i := range tasks {
		runs := column(t.runs, i)
		tasks[i].Merge = &mergeTask{runs, t.ranges.bounds.ends(i), t.ranges.within(i), t.Smoothing == lmfile.KneserNey, t.keptFor(i), t.mostFollowers(t.ranges.bounds[i], runs)}
	}
	outcomes, err := t.run(ctx, name, "Merging counts", tasks...)
	t.trees = each(outcomes, func(o Outcome) *merged { return o.Merged })
	return err
}

func (t *training) gatherTotals(ctx context.Context, name string) error {
	outcomes, err := t.run(ctx, name, "Gathering unigrams", Task{Gather: &gatherTask{
		Split: each(t.trees, func(m *merged) Blob { return m.Split }), Lefts: each(t.trees, func(m *merged) Blob { return m.Lefts }),
		Bounds: t.ranges.bounds, Counts: t.vocab.Counts, Adjust: t.Smoothing == lmfile.KneserNey, Kept: t.keptFor(len(t.trees)),
	}})
	if err == nil {
		t.totals = outcomes[0].Gathered
	}
	return err
}

func (t *training) gather(ctx context.Context) error {
	if err := t.gatherTotals(ctx, "gather"); err != nil {
		return err
	}
	counts := slices.Clone(t.totals.Stats)
	for _, m := range t.trees {
		for i, s := range m.Stats {
			counts[i+1].addAll(s)
		}
	}
	t.smoother = smoother{Smoothing: t.Smoothing, Orders: make([]orderParams, t.Order), K: t.K, Vocabulary: t.vocab.Kept - 1}
	for i := range t.smoother.Orders {
		t.smoother.Orders[i].Prune = t.threshold(i + 1)
	}
	var fellBack []string
	if t.Summary.Discounts, fellBack = t.smoother.setDiscounts(counts); len(fellBack) > 0 {
		problem := fmt.Sprintf("the discounts of the %s cannot be estimated from so small or regular a text", strings.Join(fellBack, ", "))
		if t.StrictDiscounts {
			return badinput.Errorf("%s; add text, lower the order, or leave out strict_discounts", problem)
		}
		t.warn("%s, so fixed ones are used", problem)
	}
	t.Summary.CountsOfCounts = each(counts, func(s stats) []int64 { return s[1 : maxDiscounted+2] })
	return nil
}
