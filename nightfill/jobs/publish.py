"""Make a run's outputs appear in `outputs/<date>`, whole or not at all.

The version that they replace moves to `outputs/.earlier/<its run's id>`.
"""

import shutil
from importlib.metadata import version
from pathlib import Path

from nightfill.errors import NightfillError
from nightfill.files import exchange, flush, read_json, write_json
from nightfill.runs import Facts, Run, describe, home_lock, newest_live_run

NOT_FOR_SENDING = (
    "Do not order from {target}: a backfill knows nothing of today's orders and approvals. "
    "The live night's files are in {original}, and the desk still shows that night."
)


def run(run: Run) -> Facts:
    """Write `run.json` and publish the outputs."""
    write_json(run.outputs / "run.json", _manifest(run))
    target = run.home.outputs(run.date)
    with home_lock(run.home):
        newest = newest_live_run(run.home)
        _refuse_if_overtaken(run, newest)
        staged = _stage(run.outputs, target.with_name(".staging"))
        if target.exists():
            _replace(target, staged, run)
        else:
            staged.rename(target)
        flush(target.parent)
        # Recorded under the lock, because the next run to publish looks for it.
        run.record("publish", {"started_at": run.started_at})
    if newest and newest.date == run.date and not (run.live or run.replay_of):
        return {"warnings": [NOT_FOR_SENDING.format(target=target, original=newest.outputs)]}
    return {}


def _manifest(run: Run) -> Facts:
    jobs = {name: facts for name, facts in run.facts().items() if name != "publish"}
    checks = [check for facts in jobs.values() for check in facts.pop("checks", [])]
    models = [facts.pop("models") for facts in jobs.values() if "models" in facts]
    return {
        **describe(run),
        "nightfill": version("nightfill"),
        "jobs": jobs,
        "checks": checks,
        "data": {"lake_version": run.lake_version},
        "models": models[-1] if models else None,
        "settings": read_json(run.folder / "settings.json"),
    }


def _refuse_if_overtaken(run: Run, newest: Run | None) -> None:
    """Stop a slow live run from replacing the orders of one that started later, on newer data."""
    if run.live and newest and (newest.date, newest.started_at) > (run.date, run.started_at):
        raise NightfillError(
            f"Run {newest.id} was published while this one was under way, and its orders stand. "
            f"This run's outputs stay unpublished in {run.outputs}."
        )


def _stage(outputs: Path, staging: Path) -> Path:
    """Copy the outputs next to their target. The run keeps its own, which nobody edits."""
    shutil.rmtree(staging, ignore_errors=True)
    try:
        shutil.copytree(outputs, staging)
        for path in [*staging.rglob("*"), staging]:
            flush(path)
    except OSError:
        shutil.rmtree(staging, ignore_errors=True)
        raise
    return staging


def _replace(target: Path, staged: Path, run: Run) -> None:
    manifest = target / "run.json"
    earlier_id = read_json(manifest)["id"] if manifest.exists() else f"before-{run.id}"
    earlier = target.parent / ".earlier" / Path(earlier_id).name
    earlier.parent.mkdir(exist_ok=True)
    shutil.rmtree(earlier, ignore_errors=True)
    staged.rename(earlier)
    exchange(earlier, target)
