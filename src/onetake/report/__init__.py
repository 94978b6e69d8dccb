"""The report: one HTML file that shows a registry's results, and needs nothing else."""

from onetake.report.writing import Report, write_report

__all__ = ["Report", "write_report"]
