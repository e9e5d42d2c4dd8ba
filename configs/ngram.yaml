# A trigram model of 500 simulated sentences. Afterwards, try:
#   bayesq ngram perplexity runs/ngram --text ngram-test.txt
#   bayesq ngram generate runs/ngram --prompt 'the cat'
kind: ngram
corpus: ngram-train.txt
dev: ngram-test.txt
order: 3
smoothing: kneser-ney
arpa: true
