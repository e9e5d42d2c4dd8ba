package ngram

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/text/unicode/norm"

	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/ngram/estimate"
	"github.com/bayesq/bayesq/internal/ngram/lmfile"
	"github.com/bayesq/bayesq/internal/spec"
	"github.com/bayesq/bayesq/pkg/ngram"
)

// earlierRuns are the runs in from. Their counts must give the model of their joined texts, or be refused.
type earlierRuns []*lmfile.Run

// openEarlier returns the runs in from and their counts, and gives the job their order and way of reading text.
func (in *ngramInputs) openEarlier(ctx context.Context, spec *Spec) (runs earlierRuns, pieces []estimate.Piece, _ error) {
	j := in.su.Job
	for i, location := range spec.From {
		folder, err := run.Open(ctx, location)
		if err != nil {
			return nil, nil, err
		}
		if sameFolder(location, in.su.Out) {
			return nil, nil, j.Errorf("from", "%s would be replaced by the run that reads it; choose another --out", location)
		}
		earlier, err := lmfile.OpenRun(location, func(name string) (lmfile.File, error) { return folder.OpenFile(ctx, name) })
		if err != nil {
			return nil, nil, err
		}
		if i == 0 {
			inherit(j, "tokenizer", &spec.Tokenizer, earlier.Tokenizer)
			if earlier.Subwords != "" {
				inherit(j, "tokenizer", &spec.Tokenizer, folder.Path(lmfile.TokenizerFile))
			}
			inherit(j, "ccnet", &spec.CCNet, earlier.CCNet)
			inherit(j, "lowercase", &spec.Lowercase, earlier.Lowercase)
			inherit(j, "split", &spec.Split, string(earlier.Split))
			inherit(j, "blank_lines", &spec.BlankLines, earlier.BlankLines)
			inherit(j, "order", &spec.Order, earlier.Order)
		}
		if err := in.readTokenizer(ctx, spec); err != nil {
			return nil, nil, err
		}
		if err := checkSettings(j, spec, in.settings(spec), earlier); err != nil {
			return nil, nil, err
		}
		if earlier.Narrowing == nil {
			if earlier.Narrowing, err = narrowingOfJob(ctx, folder, earlier); err != nil {
				return nil, nil, err
			}
		}
		files, paths := earlier.Files(), earlier.Files()
		for f, name := range files {
			paths[f] = folder.Path(name)
		}
		if err := in.Note(ctx, paths, func(f int) string { return fmt.Sprintf("%s of run %d in from", files[f], i+1) }); err != nil {
			return nil, nil, err
		}
		runs, pieces = append(runs, earlier), append(pieces, estimate.CountPieces(earlier, folder.Path)...)
	}
	return runs, pieces, spec.CheckOrder(j)
}

func checkSettings(j *spec.Job, spec *Spec, settings lmfile.Settings, earlier *lmfile.Run) error {
	switch location := earlier.Location; {
	case earlier.Smoothing == lmfile.Mixture:
		return j.Errorf("from", "%s is a mixture; give the runs that it was mixed from", location)
	case earlier.Pruned:
		return j.Errorf("from", "%s is pruned, so some of its counts are gone; train it again without prune or max_ngrams", location)
	case earlier.Order < spec.Order:
		return j.Errorf("from", "%s has counts only up to order %d; set order: %d", location, earlier.Order, earlier.Order)
	case !earlier.CutsLike(settings):
		return j.Errorf("from", "%s was counted with %s, and counts cannot be cut into other tokens", location, earlier.Cutting())
	case earlier.Normalize && spec.Verbatim:
		return j.Errorf("from", "%s was counted without verbatim, and counts cannot be cut into other tokens", location)
	case string(earlier.Split) != spec.Split || earlier.BlankLines != spec.BlankLines:
		return j.Errorf("from", "%s was counted with split: %s and blank_lines: %t, and counts cannot be cut into other sentences", location, earlier.Split, earlier.BlankLines)
	}
	return nil
}

func sameFolder(a, b string) bool {
	a, errA := store.Canonical(a)
	b, errB := store.Canonical(b)
	return errA == nil && errB == nil && a == b
}

func inherit[T any](j *spec.Job, key string, value *T, earlier T) {
	if !j.Given(key) {
		*value = earlier
	}
}

// narrowingOfJob is for a run whose result does not say how its vocabulary was narrowed.
func narrowingOfJob(ctx context.Context, folder *run.Folder, earlier *lmfile.Run) (*lmfile.Narrowing, error) {
	unknown, err := earlier.UnknownCount()
	if err != nil || unknown == 0 {
		return &lmfile.Narrowing{}, err
	}
	var job Spec
	if err := folder.ReadJob(ctx, &job); err != nil {
		return nil, err
	}
	if len(job.From) > 0 { // any of the limits may lie behind it
		return &lmfile.Narrowing{VocabSize: int(earlier.Ngrams[0]), Listed: true}, nil
	}
	if job.MinCount == 1 { // which narrows nothing
		job.MinCount = 0
	}
	return &lmfile.Narrowing{MinCount: job.MinCount, VocabSize: job.VocabSize, Listed: job.Vocab != ""}, nil
}

// normalize reports whether the merged model normalizes text. It does if any run did, provided that the others' words need none.
func (runs earlierRuns) normalize(j *spec.Job) (bool, error) {
	normalized := slices.IndexFunc(runs, func(r *lmfile.Run) bool { return r.Normalize })
	for _, r := range runs {
		if r.Normalize || normalized < 0 {
			continue
		}
		words, err := wordsOf(r)
		if err != nil {
			return false, err
		}
		for _, word := range words {
			tokens := ngram.Tokenizer{Normalize: true}.Tokens(word)
			joinsTheTokenBefore := r.Tokenizer == string(ngram.Chars) && !norm.NFC.PropertiesString(word).BoundaryBefore()
			if len(tokens) != 1 || tokens[0] != word || joinsTheTokenBefore {
				return false, j.Errorf("from", "%s has words such as %+q as they were written, and %s has them normalized; train the first again, or the second with verbatim",
					r.Location, word, runs[normalized].Location)
			}
		}
	}
	return normalized >= 0, nil
}

// wordsOf returns a run's vocabulary without the reserved words, sorted.
func wordsOf(r *lmfile.Run) ([]string, error) {
	vocab, err := r.Vocab()
	if err != nil {
		return nil, err
	}
	var words []string
	for id := lmfile.FirstWord; int(id) < vocab.Len(); id++ {
		words = append(words, string(vocab.At(id)))
	}
	slices.Sort(words)
	return words, nil
}

func isNarrowed(r *lmfile.Run) bool { return *r.Narrowing != lmfile.Narrowing{} }

// checkListed refuses a given vocabulary if it has a word that some run may have counted as <unk>.
func (runs earlierRuns) checkListed(j *spec.Job, given []string) error {
	for _, r := range runs {
		if !isNarrowed(r) {
			continue
		}
		words, err := wordsOf(r)
		if err != nil {
			return err
		}
		for _, word := range given {
			if _, found := slices.BinarySearch(words, word); !found && !slices.Contains(lmfile.Reserved[:], word) {
				return j.Errorf("vocab", "%s counted %q as <unk>, so its counts cannot give that word back; train it again with this vocab, or with all its words", r.Location, word)
			}
		}
	}
	return nil
}

// inheritVocabulary is for a job that gives no vocab. It returns the limits that the counts already
// have and, if these include a list, its words, since those that the text lacks leave no counts.
func (runs earlierRuns) inheritVocabulary(j *spec.Job, spec *Spec) (limits lmfile.Narrowing, listed []string, err error) {
	i := slices.IndexFunc(runs, isNarrowed)
	if i < 0 {
		return limits, nil, nil
	}
	limits = *runs[i].Narrowing
	if spec.MinCount > 0 || spec.VocabSize > 0 {
		sameOrStricter := spec.MinCount >= limits.MinCount && (limits.VocabSize == 0 || 0 < spec.VocabSize && spec.VocabSize <= limits.VocabSize)
		fewerWords := 0 < spec.VocabSize && int64(spec.VocabSize) <= runs[i].Ngrams[0]-int64(lmfile.FirstWord)
		if len(runs) > 1 || limits.Listed || !sameOrStricter && !fewerWords {
			return limits, nil, lostWords(j, runs[i])
		}
	}
	if len(runs) == 1 && !limits.Listed {
		return limits, nil, nil
	}
	if listed, err = wordsOf(runs[i]); err != nil || len(runs) == 1 {
		return limits, listed, err
	}
	for _, r := range runs {
		words, err := wordsOf(r)
		if err != nil {
			return limits, nil, err
		}
		if r.Narrowing.MinCount > 1 || r.Narrowing.VocabSize > 0 || !slices.Equal(words, listed) {
			return limits, nil, lostWords(j, runs[i])
		}
	}
	return limits, listed, nil
}

func lostWords(j *spec.Job, r *lmfile.Run) error {
	return j.Errorf("from", "%s counted some words as <unk>, under min_count, vocab_size or vocab, so its counts cannot give the model that this job asks for; "+
		"count each text without those keys (smoothing: none will do), and set them only where the runs are merged", r.Location)
}
