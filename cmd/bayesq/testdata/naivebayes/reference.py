"""Writes simulated.csv, and scikit-learn's probabilities for it in sklearn.json."""

import json

import numpy as np
import pandas as pd
import sklearn
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB, MultinomialNB


def main() -> None:
    rng = np.random.default_rng(1)
    y = rng.integers(3, size=40)
    table = pd.DataFrame({
        "label": [f"c{c}" for c in y],
        "text": [" ".join(f"w{w}" for w in rng.integers(c, c + 9, size=rng.integers(1, 8))) for c in y],
        "code": rng.integers(2, size=len(y)) + y // 2,
        "x": rng.normal(y, 1.5).round(2),
        "z": rng.normal(1000, 1 + y).round(2),
    })
    table.to_csv("simulated.csv", index=False)
    words = CountVectorizer().fit_transform(table.text)
    models = {
        "multinomial": (MultinomialNB(alpha=0.5), words),
        "bernoulli": (BernoulliNB(alpha=0.5), words),
        "categorical": (CategoricalNB(alpha=0.5), table[["code"]]),
        "gaussian": (GaussianNB(), table[["x", "z"]]),
    }
    probabilities = {name: m.fit(x, table.label).predict_proba(x).round(13).tolist() for name, (m, x) in models.items()}
    with open("sklearn.json", "w") as out:
        json.dump({"source": f"scikit-learn {sklearn.__version__}", "probabilities": probabilities}, out)


main()
