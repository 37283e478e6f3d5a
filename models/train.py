"""Train and register recipes: `python models/train.py [RECIPE]...`; by default, all of these."""

import subprocess
import sys
from pathlib import Path

from solvent.errors import SolventError
from solvent.lifecycle.demo import command_for, sample_recipes

if __name__ == "__main__":
    try:
        commands = [command_for(path) for path in [*map(Path, sys.argv[1:])] or sample_recipes()]
    except SolventError as error:
        sys.exit(f"Error: {error}")
    for command in commands:
        if status := subprocess.call([sys.executable, "-m", "solvent", *command]):
            sys.exit(status)
