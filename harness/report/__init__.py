"""The report: one HTML file, a Markdown summary or a live page, each made from a fresh audit."""
