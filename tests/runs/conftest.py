import json
import shutil
import subprocess
import sys
import time

import psutil
import pytest


class Study:
    """A sweep of 12 mixtures in a folder of its own, to run as a process or in this one."""

    def __init__(self, folder):
        self.folder, self.file, self.out = folder, folder / "study.toml", folder / "out"

    def write(self, betas=(0.5, 0.9), measures=("delta_snr_db",), system=None):
        system = system or f'name = "wiener"\nbeta = {list(betas)}'
        self.file.write_text(
            f'speech = "speech"\nnoise = "noise"\nsnr_db = 5\nmeasures = {json.dumps(measures)}\n'
            f"[[system]]\n{system}"
        )
        return self.file

    def start(self, *options, **popen):
        command = [
            sys.executable,
            "-m",
            "speechgauge",
            "sweep",
            self.file,
            "-o",
            self.out,
            *options,
        ]
        return psutil.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **popen
        )

    def stored(self):
        journal = self.out / "rows.jsonl"
        return journal.read_bytes().count(b"\n") if journal.exists() else 0

    def wait_for_rows(self, count):
        deadline = time.monotonic() + 120
        while self.stored() < count:
            assert time.monotonic() < deadline, "the run stores no rows"
            time.sleep(0.02)


@pytest.fixture
def study(tmp_path, embedded):
    return Study(shutil.copytree(embedded, tmp_path / "study"))
