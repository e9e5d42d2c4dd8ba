kind: ngram
corpus: corpus.txt
lowercase: true
