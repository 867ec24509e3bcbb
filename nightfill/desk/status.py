"""Whether the night finished, and if not, why."""

from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from nightfill.desk.site import Site
from nightfill.runtime.runs import Run, list_runs


@dataclass(frozen=True)
class NightStatus:
    """What the morning page says first. `tone` is good, warn or bad."""

    tone: str
    headline: str
    detail: str = ""


def night_status(site: Site, shown: Run | None) -> NightStatus:
    """Judge the newest live run, given the one whose orders the desk shows."""
    today, zone = site.settings.shop.today(), ZoneInfo(site.settings.shop.timezone)
    live = [run for run in list_runs(site.home) if run.live]
    if live and (shown is None or live[-1].started_at > shown.started_at):
        return _unfinished(live[-1], zone)
    if shown is None:
        return NightStatus("warn", "No night has run yet.", "Start one with `nightfill run`.")
    if shown.date < today:
        detail = f"These are the orders for {shown.date:%A %d %B}. Is the scheduler running?"
        return NightStatus("warn", "No night has run for today.", detail)
    finished = datetime.fromisoformat(shown.facts()["publish"]["started_at"]).astimezone(zone)
    return NightStatus("good", f"The night finished at {finished:%H:%M}.")


def _unfinished(run: Run, zone: ZoneInfo) -> NightStatus:
    name = f"The run for {run.date:%A %d %B}"
    if failure := run.failure():
        return NightStatus(
            "bad", f"{name} failed at the step {failure['job']}.", failure["message"]
        )
    if run.published:
        detail = f"If this message stays, run `nightfill job propose --run {run.id}`."
        return NightStatus("warn", f"{name} is published, but not on the desk yet.", detail)
    done = list(run.facts())
    step = f"Its last finished step is {done[-1]}." if done else "It has finished no step."
    started = run.started_at.astimezone(zone)
    return NightStatus("warn", f"{name} began on {started:%A at %H:%M} and has not finished.", step)
