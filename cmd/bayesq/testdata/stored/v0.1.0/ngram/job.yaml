kind: ngram
corpus: [../../corpus.txt]
split: lines
tokenizer: whitespace
lowercase: true
order: 3
smoothing: kneser-ney
k: 1
