"""Tags or re-encodes a folder of Parquet files, in this process or on a Dask cluster."""

from tagindex.bulk.job import Report, tag_folder
from tagindex.bulk.parts import Request

__all__ = ["Report", "Request", "tag_folder"]
