"""The largest input that is read. Anything larger is refused before it can exhaust memory."""

FILE_BYTES = 2_000_000_000
UNPACKED_BYTES = 500_000_000
KIT_FILES = 1_000
CELL_CHARACTERS = 10_000_000
ID_BYTES = 1_000
TASK_FILE_BYTES = 1_000_000
TASK_FILE_VALUES = 100_000
TASK_FILE_DEPTH = 10
