# The textbook's bigram model: each probability is a ratio of two counts.
#   bayesq ngram next runs/bigram-mle '我 喜欢'      # 喝 has probability 2/4
# With --set smoothing=add-k it has 3/17, and unseen sentences become possible.
kind: ngram
corpus: bigram-mle.txt
order: 2
smoothing: mle
