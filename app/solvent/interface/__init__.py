"""The Python interface. `solvent` exports its names; they run what the command line runs."""
