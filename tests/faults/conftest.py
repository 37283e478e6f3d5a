import subprocess

import pytest


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk]).returncode:
        pytest.skip("Mounting a small file system takes root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)
