#!/bin/sh
# Usage: tune-ngram.sh FOLDER ORDER SMOOTHING K
# Trains an n-gram model in FOLDER, and prints its perplexity on the held-out text.
set -eu
model=$1 order=$2 smoothing=$3 k=$4

set -- --order "$order" --smoothing "$smoothing"
if [ "$smoothing" = add-k ]; then
	set -- "$@" --k "$k"
fi
bayesq ngram train ngram-train.txt "$@" --out "$model" --force --quiet
bayesq ngram perplexity "$model" --text ngram-test.txt --format json
