"""Train and register recipes: `python models/train.py [RECIPE]...`; by default, all of these."""

import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    for recipe in sys.argv[1:] or sorted(map(str, Path(__file__).parent.glob("*.toml"))):
        if status := subprocess.call([sys.executable, "-m", "solvent", "train", recipe]):
            sys.exit(status)
