"""The work order for a crew: the stops, and one entry for each open defect, the confirmed first."""

from insulator.inspection.reports.work_order.pdf import write_pdf
from insulator.inspection.reports.work_order.xlsx import write_xlsx

__all__ = ["write_pdf", "write_xlsx"]
