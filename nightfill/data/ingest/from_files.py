"""Read those files of a source that have changed."""

import hashlib
from pathlib import Path

from nightfill.data.ingest.reading import (
    Changes,
    Occasion,
    Problems,
    replaced_spans,
    span_of,
    stage,
)
from nightfill.data.lake.manifest import ALWAYS, Holding, Origin
from nightfill.data.lake.parts import Staging
from nightfill.data.reading import SourceDownError
from nightfill.data.reading.convert import Clock, Conversion
from nightfill.data.reading.files import open_file
from nightfill.data.reading.header import Layout
from nightfill.errors import InputError


def read_files(
    files: dict[str, Path],
    layout: Layout,
    held: Holding,
    staging: Staging,
    occasion: Occasion,
    *,
    is_reconfigured: bool,
) -> Changes:
    """Read the changed files of a dated table, or all files of a snapshot if any changed."""
    changes, due = Changes(dict(held.origins)), {}
    found = {name: _identify(path, name, held.origins.get(name)) for name, path in files.items()}
    for name, (stamp, digest) in found.items():
        known = held.origins.get(name)
        if known and known.digest == digest and not is_reconfigured and not known.provisional:
            changes.origins[name] = known.model_copy(update={"stamp": stamp})
        else:
            due[name] = files[name]
    if not layout.table.dated and (due or held.origins.keys() != files.keys()):
        due = files
        changes.replaced = {name: [ALWAYS] for name in held.origins}
        changes.origins = {name: changes.origins[name] for name in files if name in held.origins}
    problems = Problems()
    for name, path in due.items():
        with problems.gathering():
            _read_file(path, name, found[name], layout, staging, occasion, changes)
    problems.raise_any()
    return changes


def _read_file(
    path: Path,
    name: str,
    identity: tuple[str, str],
    layout: Layout,
    staging: Staging,
    occasion: Occasion,
    changes: Changes,
) -> None:
    stamp, digest = identity
    known, clock, order = changes.origins.get(name), occasion.clock, changes.next_order()
    withdrawn, is_settled = None, False
    if known and (known.digest == digest or known.provisional):
        # The same file under other settings may span other days, as when date_order was wrong.
        withdrawn, order, is_settled = known.span, known.order, not known.provisional
    if is_settled and withdrawn and layout.table.name == "stock":
        clock = Clock(clock.shop_zone, withdrawn.last)  # An unchanged count gets no fresher.
    conversion = Conversion(open_file(path, name, layout), layout, clock)
    parts = stage(staging, layout.table, name, conversion.rows())
    if _stamp(path) != stamp:
        raise InputError(f"{name} changed while it was read. Run again when its export has ended.")
    changes.read.append(name)
    changes.parts += parts
    changes.origins[name] = Origin(
        order=order,
        span=span_of(parts),
        stamp=stamp,
        digest=digest,
        provisional=conversion.is_undated and occasion.is_trial and not is_settled,
    )
    if layout.table.dated:
        changes.replaced[name] = replaced_spans(span_of(parts), occasion.today, withdrawn)


def _identify(path: Path, name: str, known: Origin | None) -> tuple[str, str]:
    """Return a file's stamp and digest. A file with the stamp that it had is not opened."""
    try:
        stamp = _stamp(path)
        if known and known.stamp == stamp:
            return stamp, known.digest
        with path.open("rb") as file:
            return stamp, hashlib.file_digest(file, "sha256").hexdigest()[:32]
    except OSError as error:
        raise SourceDownError(f"{name} cannot be read: {error.strerror}.") from None


def _stamp(path: Path) -> str:
    # A copy can keep the time of modification, but never the time of the inode's change.
    status = path.stat()
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
