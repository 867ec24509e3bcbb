"""The command's three files, checked before any time goes into learning."""

import os
from pathlib import Path

import pandas as pd

from nightfill.cli.backorders.snapshots import Snapshots
from nightfill.core.arrays import Bools
from nightfill.core.csv_text import defuse
from nightfill.core.errors import InputError
from nightfill.core.files import replacing
from nightfill.data.reading.header import plain
from nightfill.models.backorders.learner import FOLDS


def check_target(out: Path, *inputs: Path) -> None:
    """Refuse an output of another format, one that cannot be written, or one that is an input."""
    if out.suffix.lower() not in (".parquet", ".csv") or out.is_dir():
        raise InputError(f"--out: expected the name of a .parquet or .csv file, got {out}.")
    folder = next(each for each in out.resolve().parents if each.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)) or out.with_suffix(".html").is_dir():
        raise InputError(f"--out {out} or its report cannot be written. Choose another place.")
    if out.resolve() in [path.resolve() for path in inputs]:
        raise InputError(f"--out {out} is also an input. Choose another name.")


def read_both(
    train: Path, score: Path, label: str, ignored: list[str], placeholders: list[str]
) -> tuple[pd.DataFrame, Bools, pd.DataFrame]:
    """Return the training rows, their labels, and the rows to score, in the same columns."""
    known, unknown = Snapshots.open(train), Snapshots.open(score)
    if plain(label) == "sku":
        raise InputError("--label: sku names the rows. Name the column that holds the outcome.")
    if not known.has(label):
        raise InputError(
            f"{train}: the label column {label} is missing. Its columns are: "
            f"{', '.join(known.columns())}. Add it, or name it with --label."
        )
    if not unknown.has("sku"):
        raise InputError(f"{score}: column sku is missing. Add it, to name the scored rows.")
    for name in ignored:
        if not (known.has(name) or unknown.has(name)):
            raise InputError(f'--ignore names a column "{name}", which neither file has.')
    others = ["sku", label, *ignored]
    features = known.columns(without=others)
    if not features:
        raise InputError(f"{train} has no column to learn from. Add some, such as stock and sales.")
    differences = {
        "lacks": [name for name in features if not unknown.has(name)],
        "has besides": unknown.columns(without=[*others, *features]),
    }
    if found := [f"{how} {', '.join(names)}" for how, names in differences.items() if names]:
        raise InputError(
            f"{score} has other columns than {train}: it {', and '.join(found)}. "
            "Make them the same, or leave columns out with --ignore."
        )
    rows = known.read([*features, label], placeholders, label)
    truth = _labels(rows.pop(label), train)
    return rows, truth, unknown.read(features, placeholders)


def _labels(labels: pd.Series, path: Path) -> Bools:
    for row, value in labels[~labels.isin([0, 1])].head(1).items():
        raise InputError(
            f"{path}, row {row}, column {labels.name}: expected Yes or No (or 1 or 0), got "
            f"{'nothing' if pd.isna(value) else format(value, 'g')}. Correct or remove the row."
        )
    truth: Bools = labels.to_numpy() == 1
    if min(truth.sum(), (~truth).sum()) < FOLDS:
        raise InputError(
            f"{path}, column {labels.name}: {truth.sum():,} rows are Yes and {(~truth).sum():,} "
            f"are No. Learning needs both classes, with at least {FOLDS} rows of each."
        )
    return truth


def write_scores(scores: pd.DataFrame, out: Path) -> None:
    """Write the scores whole or not at all."""
    with replacing(out) as draft:
        if out.suffix.lower() == ".csv":
            defuse(scores).to_csv(draft, index=False)
        else:
            scores.to_parquet(draft, index=False)
