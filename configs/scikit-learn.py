"""Prints the cross-validated error of a support vector regression on scikit-learn's diabetes data."""

import argparse
import json

from sklearn.datasets import load_diabetes
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVR

SCALERS = {"standard": StandardScaler, "minmax": MinMaxScaler}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--C", "--gamma", "--epsilon"):
        parser.add_argument(name, type=float, required=True)
    parser.add_argument("--scaler", choices=SCALERS, required=True)
    args = parser.parse_args()

    model = make_pipeline(SCALERS[args.scaler](), SVR(C=args.C, gamma=args.gamma, epsilon=args.epsilon))
    folds = KFold(5, shuffle=True, random_state=0)
    errors = -cross_val_score(model, *load_diabetes(return_X_y=True), cv=folds, scoring="neg_root_mean_squared_error")
    print(json.dumps({"value": errors.mean(), "worst_fold": errors.max()}))


if __name__ == "__main__":
    main()
