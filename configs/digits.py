"""Trains a small network on scikit-learn's digits, and prints its held-out loss and its size after each epoch."""

import argparse
import json

from sklearn.datasets import load_digits
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

EPOCHS = 60


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--width", type=int, required=True)
    parser.add_argument("--rate", type=float, required=True)
    parser.add_argument("--solver", choices=["sgd", "adam"], required=True)
    parser.add_argument("--momentum", type=float, default=0)
    parser.add_argument("--nesterov", action="store_true")
    args = parser.parse_args()

    images, labels = load_digits(return_X_y=True)
    x, held_x, y, held_y = train_test_split(images / 16, labels, test_size=0.3, random_state=0)
    model = MLPClassifier(args.width, solver=args.solver, learning_rate_init=args.rate, momentum=args.momentum,
                          nesterovs_momentum=args.nesterov, batch_size=64, random_state=0)
    for epoch in range(1, EPOCHS + 1):
        model.partial_fit(x, y, classes=range(10))
        kilobytes = sum(weights.nbytes for weights in model.coefs_) / 1000
        loss = log_loss(held_y, model.predict_proba(held_x))
        print(json.dumps({"step": epoch, "value": loss, "kilobytes": kilobytes}), flush=True)


if __name__ == "__main__":
    main()
