"""One module per family of files. Each `read_NAME(source)` yields chunks of rows."""
