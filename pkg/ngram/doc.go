// Package ngram cuts text into tokens and queries n-gram language models.
package ngram
