"""Data, models and servers for the tests."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx2
import numpy as np
import pytest

from solvent.fields.schema import Field
from solvent.training.assembly import assemble
from solvent.training.candidate import fit_candidate
from solvent.training.data.dataset import prepare
from solvent.training.data.inference import describe
from solvent.training.data.source import TrainingTable
from solvent.training.recipe import Recipe
from solvent.training.sample import Sample
from solvent.values import parse

ROOT = Path(__file__).parents[1]
QUICK = {"learners": ["xgboost"], "settings": {"xgboost": {"rounds": 60, "learning_rate": 0.2}}}


def missing(what):
    """CI installs everything, so there a skip would hide a fault."""
    (pytest.fail if os.environ.get("SOLVENT_TEST_STRICT") else pytest.skip)(what)


def public(name):
    """A file of the public data, or a skip."""
    path = Path(os.environ.get("SOLVENT_DATA", ROOT.parent / "shared" / "data")) / name
    if not path.exists():
        missing(f"{name} is not in the folder that SOLVENT_DATA names")
    return path.resolve()


def dataset_of(frame, **sections):
    """A table with a `default` column, prepared under a recipe with these sections."""
    data = {"target": "default"} | sections.pop("data", {})
    recipe = parse(Recipe, {"name": "test", "model": QUICK, "data": data} | sections)
    return prepare(recipe, TrainingTable(frame, "0" * 64))


def train_on(frame, **sections):
    return assemble(fit_candidate(dataset_of(frame, **sections)))


def mixed_sample(rows=600, seed=0, categories=5):
    """Numbers rounded to two decimals, gaps, a special code and a category, all with an effect."""
    random = np.random.default_rng(seed)
    x = np.column_stack(
        [random.normal(size=(rows, 3)).round(2), random.integers(categories, size=rows)]
    )
    log_odds = -1 + x[:, 0] - x[:, 1] * (x[:, 2] > 0) + (x[:, 3] % 3 - 1)
    gaps, coded = random.random((2, rows)) < 0.15
    x[gaps, 1], x[coded, 2] = np.nan, -9
    y = (random.logistic(size=rows) < log_odds + gaps - coded).astype(float)
    declared = [
        Field(name="a"),
        Field(name="b"),
        Field(name="c", special_codes=(-9,)),
        Field(name="kind", kind="category", categories=[f"k{k:02}" for k in range(categories)]),
    ]
    fields = tuple(describe(field, x[:, j]) for j, field in enumerate(declared))
    return Sample(fields, x, y, np.ones(rows), np.arange(rows))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def running(command, ready, env=None, cwd=None, seconds=180, **options):
    """A process of our own, from when the URL `ready` answers 200 until the block ends."""
    process = subprocess.Popen(command, env=os.environ | (env or {}), cwd=cwd, **options)
    try:
        deadline = time.monotonic() + seconds
        while True:
            assert process.poll() is None, f"{command} ended with {process.returncode}"
            assert time.monotonic() < deadline, f"{command} did not become ready"
            try:
                if httpx2.get(ready, trust_env=False).status_code == 200:
                    break
            except httpx2.TransportError:
                pass
            time.sleep(0.1)
        yield process
    finally:
        process.terminate()
        try:
            process.wait(20)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


@contextmanager
def serving(home, *arguments, env=None, port=None):
    """`solvent serve` on loopback: its address and its process."""
    port = port or free_port()
    address = f"http://127.0.0.1:{port}"
    command = [sys.executable, "-m", "solvent", "serve", "--port", str(port), *arguments]
    with running(
        command, f"{address}/readyz", {"SOLVENT_HOME": str(home)} | (env or {})
    ) as process:
        yield address, process


@contextmanager
def browser_page():
    """A page in headless Chromium, and the outside addresses that it was refused."""
    from playwright.sync_api import sync_playwright

    names = ("chromium", "chromium-browser", "google-chrome")
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        missing("Chromium is not on the PATH")
    outside = []

    def guard(route):
        if route.request.url.startswith(("http://127.0.0.1:", "file:")):
            route.continue_()
        else:
            outside.append(route.request.url)
            route.abort()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-quic"])
        page = browser.new_page(viewport={"width": 1200, "height": 1000})
        page.route("**/*", guard)
        yield page, outside
        browser.close()
