"""Make some weights the shipped ones, and write the graph that runs them without torch.

python ship.py WEIGHTS
"""

import sys
from pathlib import Path

from byeglasses.files import write_bytes
from byeglasses.networks.export import export_graph
from byeglasses.networks.generators import load_generator
from byeglasses.removal.engines import SHIPPED, SHIPPED_GRAPH

if __name__ == "__main__":
    weights = Path(sys.argv[1])
    export_graph(*load_generator(weights), SHIPPED_GRAPH)
    write_bytes(SHIPPED, weights.read_bytes())
