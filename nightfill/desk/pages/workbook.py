"""The workbook: out as the night wrote it, and back in with a buyer's quantities."""

from fastapi import APIRouter, HTTPException, Response, UploadFile
from fastapi.responses import FileResponse

from nightfill.desk.formats import counted
from nightfill.desk.guard import LARGEST_UPLOAD_BYTES
from nightfill.desk.results import Results
from nightfill.desk.upload import read_upload
from nightfill.desk.upload_merge import save_upload
from nightfill.desk.visit import Buyer, Visitor

router = APIRouter(prefix="/workbook")


def _files(results: Results) -> list[str]:
    parts = sorted(results.run.outputs.glob("orders/*.xlsx"))
    return ["orders.xlsx", *(f"orders/{path.name}" for path in parts)]


@router.get("")
def workbook_page(visit: Visitor) -> Response:
    """Offer the workbook's files, and the form that takes them back."""
    return visit.page("workbook.html", files=_files(visit.results), largest=LARGEST_UPLOAD_BYTES)


@router.get("/{name:path}")
def download(visit: Visitor, name: str) -> Response:
    """Download one of the workbook's files."""
    results = visit.results
    if name not in _files(results):
        raise HTTPException(404, "The night wrote no such file.")
    path = results.run.outputs / name
    return FileResponse(path, filename=f"{results.run.date} {path.name}")


@router.post("")
def upload(visit: Buyer, file: UploadFile) -> Response:
    """Save the workbook's changed quantities: all of them, or none."""
    saved = save_upload(visit, read_upload(file.file, visit.results.run.date))
    return visit.done(f"Saved {counted(saved, 'changed line')} from the workbook.")
