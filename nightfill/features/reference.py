"""The reference page of the features: `python -m nightfill.features.reference`."""

from nightfill.features.catalogue import CATALOGUE, DAILY, FEATURES

INTRODUCTION = f"""# Features

This page is generated: `python -m nightfill.features.reference > docs/features.md`.

The models see {len(FEATURES)} features of a series on a morning. Each is declared once, in
`nightfill/features/catalogue.py`, for training and forecasting alike.

- A **usual day** has no weekday, season, event, price or promotion effect. The **level** is the
  series' recent demand on such a day. See [forecasting](forecasting.md).
- **a against b** is the ratio (a - b) / (a + b), which lies between -1 and 1.
- The **days forecast** are those of one horizon bucket: from one horizon to the next.
- A feature is missing, not zero, where its table is absent or its window saw no day.
"""


def reference_page() -> str:
    """Return the page as Markdown."""
    lines = [INTRODUCTION]
    for family, features in (CATALOGUE | {"For the model of days only": DAILY}).items():
        lines += [f"## {family}", "", "| Feature | Meaning | Needs |", "| --- | --- | --- |"]
        for feature in features:
            needs = ", ".join(sorted(feature.tables - {"sales"}))
            lines.append(f"| `{feature.name}` | {feature.doc} | {needs} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    print(reference_page(), end="")
