"""The experiments of the HashTCP and BCE-FIT papers, on public data."""
