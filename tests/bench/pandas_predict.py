"""Usage: pandas_predict.py MODEL_FOLDER TABLE

What `siamgate predict` does for an xgboost model and an NSL-KDD file, with pandas and XGBoost.
"""

import json
import sys
from pathlib import Path

import numpy
import pandas
import xgboost


def main(folder: Path, table: str) -> None:
    info = json.loads((folder / "manifest.json").read_text())["info"]
    booster = xgboost.Booster(model_file=folder / "trees.json")
    columns = info["columns"]
    types = {i: "category" if "categories" in c else "float32" for i, c in enumerate(columns)}
    frame = pandas.read_csv(table, header=None, usecols=list(types), dtype=types)

    for index, column in enumerate(columns):
        if "categories" in column:
            lower = frame[index].cat.rename_categories(str.lower)
            codes = lower.cat.set_categories(column["categories"]).cat.codes
            frame[index] = codes.where(codes >= 0).astype("float32")

    probabilities = booster.inplace_predict(frame.to_numpy(dtype="float32"))
    answers = {
        "row": numpy.arange(1, len(frame) + 1),
        "class": pandas.Categorical.from_codes(probabilities.argmax(axis=1), info["classes"]),
        "score": 1 - probabilities[:, 0],
    }
    pandas.DataFrame(answers).to_csv(sys.stdout, index=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
