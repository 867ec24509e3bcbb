"""The suppliers' email addresses, which may have been corrected since the night."""

from nightfill.core.errors import NightfillError
from nightfill.data.ingest.peek import peek
from nightfill.desk.results import Results
from nightfill.settings import Settings

LONGEST_REASON = 300  # Characters. A notice travels in a cookie.


def current_emails(results: Results, settings: Settings) -> tuple[dict[str, str], str]:
    """Return each supplier's email as its source has it now, or else the night's and a notice."""
    try:
        suppliers = peek(results.run.home, settings, "suppliers")
    except NightfillError as error:
        reason = str(error).partition("\n")[0][:LONGEST_REASON]
        notice = f"The night's addresses were used, as the suppliers cannot be read. {reason}"
        return results.suppliers.email.to_dict(), notice
    return dict(zip(suppliers.supplier, suppliers.email, strict=True)), ""
