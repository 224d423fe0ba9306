"""The report on recordings: the verdict, and the evidence for it. See docs/report.md."""
