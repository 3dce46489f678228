"""What bigWig's reader and writer share. The layouts lack the byte order, which a file chooses."""

import numpy as np

MAGIC, NAME_INDEX_MAGIC, BLOCK_INDEX_MAGIC = 0x888FFC26, 0x78CA8C91, 0x2468ACE0
HEADER, NAME_INDEX_HEADER, BLOCK_INDEX_HEADER = "I2H3Q2H2QIQ", "4I2Q", "2IQ4IQ2I"
NODE, SECTION = "2BH", "5I2BH"
BEDGRAPH, VARIABLE_STEP, FIXED_STEP = 1, 2, 3
ITEMS = {
    BEDGRAPH: np.dtype([("start", "<u4"), ("end", "<u4"), ("value", "<f4")]),
    VARIABLE_STEP: np.dtype([("start", "<u4"), ("value", "<f4")]),
    FIXED_STEP: np.dtype([("value", "<f4")]),
}
