"""The stated limits on input, the same for files, RPCs and library calls."""

TEXT_CHARACTERS = 4_000_000
DIMENSIONS = 65_536
SPARSE_WIDTH = 2**31 - 1  # Sparse indices run from 0 to one below this.
SPARSE_VALUES = 1_000_000  # In one item.
ID_CHARACTERS = 2_048
TAG_CHARACTERS = 1_024
TAGS_PER_ITEM = 10_000
ROW_BYTES = 32 * 2**20  # One line or record of a file.
ROW_VALUES = TEXT_CHARACTERS + 100_000  # Its delimiters and brackets, in text or not.
ROW_LINES = 500_000  # Of one quoted CSV row.
NESTING = 500  # Levels of JSON that are sure to be read.
BITS = 1_024
BATCH_ITEMS = 10_000  # In one RPC message.
BLOCK_HITS = 64_000_000  # Tags within the radius, for one block of a library call.
RESULT_HITS = 1_000_000  # Items in the answer to one search; tags in the answer to one RPC.
NEIGHBOURS = 100  # Of each item, in the papers' similarity graph.
MESSAGE_BYTES = 32 * 2**20  # In one request, over gRPC or HTTP.
MESSAGE_VALUES = 4_000_000  # Its strings over gRPC; its opening brackets, in text or not, in JSON.
