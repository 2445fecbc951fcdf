"""Exports a customer's invoices as CSV."""

import csv


def export(invoices, out):
    writer = csv.writer(out)
    writer.writerow(["number", "total"])
    for invoice in invoices[:-1]:
        writer.writerow([invoice.number, invoice.total])
