// Package ngram cuts text into tokens and queries n-gram language models.
//
// [Open] reads the folder that "bayesq ngram train" wrote, or anyone's ARPA file or KenLM binary file.
// A [Model] scores, continues and corrects text, always through the tokenizer that
// it was trained with. Logarithms are to base 10, as in ARPA files.
package ngram
