"""scikit-learn's side of the benchmark. Each command prints JSON.

  peer.py numeric TABLE          write the wine data that scikit-learn ships
  peer.py predict MODEL TABLE    train on the even rows; the probabilities of every row
  peer.py time split|words TABLE wall and CPU seconds in the vectorizer and the classifier
"""

import json
import sys
import time
import unicodedata

import pandas as pd
from sklearn.datasets import load_wine
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import BernoulliNB, GaussianNB, MultinomialNB


def read(path: str) -> pd.DataFrame:
    return pd.read_csv(path, dtype={"label": str, "text": str}, keep_default_na=False, float_precision="round_trip")


def numeric(path: str) -> int:
    wine = load_wine(as_frame=True).frame.rename(columns={"target": "label"})
    wine.to_csv(path, index=False)
    return len(wine)


def predict(name: str, path: str) -> list[dict[str, dict[str, float]]]:
    table = read(path)
    if name == "gaussian":
        model, x = GaussianNB(), table.drop(columns="label").to_numpy()
    else:
        model = MultinomialNB() if name == "multinomial" else BernoulliNB()
        # As in bayesq, accents are composed and any of Unicode's spaces ends a word.
        vectorizer = CountVectorizer(analyzer=lambda text: unicodedata.normalize("NFC", text).split())
        x = vectorizer.fit(table.text[::2]).transform(table.text)
    model.fit(x[::2], table.label[::2])
    return [{"probabilities": dict(zip(model.classes_, row))} for row in model.predict_proba(x).tolist()]


def seconds(tokens: str, path: str) -> dict[str, float]:
    table = read(path)
    vectorizer = CountVectorizer(analyzer=str.split) if tokens == "split" else CountVectorizer()
    wall, cpu = time.perf_counter(), time.process_time()
    MultinomialNB().fit(vectorizer.fit_transform(table.text), table.label)
    return {"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu}


if __name__ == "__main__":
    print(json.dumps({"numeric": numeric, "predict": predict, "time": seconds}[sys.argv[1]](*sys.argv[2:])))
