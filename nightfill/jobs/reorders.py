"""Predict each customer's next basket, and add `reorders.parquet` to the date's outputs.

The job comes after the orders are published, so that nothing in it can delay or stop them.
"""

import shutil
from datetime import date
from pathlib import Path

from nightfill.errors import InputError
from nightfill.files import flush, read_json, write_json
from nightfill.runs import Facts, Run, home_lock, published_run

FILE = "reorders.parquet"
RETUNE_DAYS = 28
FORMAT = 1


def run(run: Run) -> Facts:
    """Add the reorders of a shop that has `baskets`. A failure is only a warning."""
    if not run.view.has("baskets"):
        return {}
    try:
        facts = write_reorders(run, may_search=run.live)
        with home_lock(run.home):
            # Another run may have replaced the date's outputs meanwhile.
            if published_run(run.home, run.date) == run:
                publish_reorders(run)
    except Exception as error:
        return {"warnings": [f"The night has no {FILE}. The orders are not affected. {error}"]}
    return facts


def write_reorders(run: Run, *, may_search: bool) -> Facts:
    """Write the run's own copy. Parameters are searched for only where no recent ones are kept."""
    # Loaded here, so that a shop without baskets does not wait for LightGBM.
    import pyarrow as pa
    import pyarrow.parquet as pq

    from nightfill.jobs import reorders_stages as stages
    from nightfill.models.reorders.learning import DEFAULTS

    if not run.view.has("baskets") or (plan := stages.regroup(run)) is None:
        raise InputError(
            f"`baskets` has no purchase in the {run.settings.forecast.history_days} days before "
            f"{run.date}. Provide inputs/baskets with customer, order_id, date and sku."
        )
    facts = stages.predict(plan, _kept_parameters(run) or (None if may_search else DEFAULTS))
    if facts["tuned"] and run.live:
        write_json(_searches(run) / f"{run.date}.json", facts["parameters"])
    text, flag = pa.string(), pa.bool_()
    schema = pa.schema({"customer": text, "sku": text, "probability": "f8", "predicted": flag})
    with pq.ParquetWriter(run.outputs / FILE, schema) as writer:
        for group in range(plan.groups):
            writer.write_table(pa.Table.from_pandas(stages.PREDICTED.load(run, group), schema))
    shutil.rmtree(run.folder / "work" / "reorders")
    return facts


def publish_reorders(run: Run) -> Path:
    """Make the file appear whole among the date's outputs. Call this under the home's lock."""
    target = run.home.outputs(run.date) / FILE
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = Path(shutil.copy(run.outputs / FILE, target.parent.with_name(f".{FILE}")))
    flush(draft)
    return draft.replace(target)


def _searches(run: Run) -> Path:
    return run.home.state / "reorders" / f"format-{FORMAT}"


def _kept_parameters(run: Run) -> dict[str, float] | None:
    """Return the result of a recent search that saw nothing from the run's date on."""
    for path in sorted(_searches(run).glob("*.json"), reverse=True):
        if 0 <= (run.date - date.fromisoformat(path.stem)).days < RETUNE_DAYS:
            return dict(read_json(path))
    return None
