"""What a collection keeps on disk: the SQLite store and the version folders."""
