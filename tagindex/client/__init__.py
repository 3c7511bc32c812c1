"""The Python client of a tagindex server."""

from tagindex.client.client import Client
from tagindex.client.jobs import Job

__all__ = ["Client", "Job"]
