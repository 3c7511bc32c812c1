"""Takes tags and codes out of a collection: into files (`files`) or search engines (`push`)."""

FILE_FORMATS = ("jsonl", "csv", "parquet", "bulk")
FIELD_PREFIX = "tagindex_"  # Of the fields that are written in an engine.
