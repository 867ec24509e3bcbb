"""Workbooks, PDFs and HTML reports."""
