"""Size limits for input."""

MIB = 1024 * 1024

JSON_BYTES = 4 * MIB
JSON_DEPTH = 100
NAME_LENGTH = 512  # at most 2,048 bytes, which PostgreSQL can still index
TEXT_LENGTH = 65_536
TAGS = 64
STEPS = 1000  # of one item, and as many early answers
STEP_BYTES = 16 * MIB  # all of an item's step results and answers
ASSET_BYTES = 64 * 1024
FILE_BYTES = 64 * MIB
PAGE_ITEMS = 10_000
PAGE_BYTES = 256 * MIB
IMPORT_ROWS = 2_000_000
IMPORT_BYTES = 1024 * MIB
DURATION_SECONDS = 100 * 365 * 86_400
RETRY_DELAY_SECONDS = 86_400
LARGEST_NUMBER = 2**63 - 1
