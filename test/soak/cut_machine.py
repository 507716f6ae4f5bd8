"""An installation in the test machine, whose one fault is a power cut."""

import os
import shlex
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from installation import PATIENCE, Installation
from machine import CHECKOUT, Account, Machine

# On an emulated processor a spare would take a minute of each boot.
CONFIG = 'spares = false\nhibernate_after = "20s"\nsnapshot_after = "1s"\ngrace = "1s"\n'


class CutMachine:
    patience = PATIENCE
    longest_aim = 20
    env = None

    def __init__(self):
        self.kinds = {"power": 1}
        self.power_cuts = 0
        self.uploads = []
        self._machine = self._sandkeep = None
        self._steady = threading.Lock()
        # A machine dies with the thread that booted it, and a fault's own thread ends at once.
        self._booter = ThreadPoolExecutor(1)

    def host(self, scenario):
        template = Path(os.environ["SANDKEEP_MACHINE"])
        with tempfile.TemporaryDirectory(dir=template) as folder:
            self._machine = Machine(template, Path(folder))
            try:
                self._machine.boot()
                self._sandkeep = Installation(self._machine, Account.ROOT, CONFIG)
                made = "head -c 9M /dev/urandom > upload && sync && md5sum upload"
                self.uploads = [("upload", self._sandkeep.shell(made).split()[0])]
                scenario()
            finally:
                self._machine.cut_power()

    def argv(self, *arguments):
        with self._steady:
            return self._machine.command_line(f"{Installation.command} {shlex.join(arguments)}")

    def choose_way(self, rng):
        exact = str(rng.random() < 0.5).lower()
        with self._steady:
            self._sandkeep.configure(f"{CONFIG}exact_hibernation = {exact}")

    def strike(self, _kind, _sandbox_id):
        with self._steady:
            self._machine.cut_power()
            self.power_cuts += 1
            self._booter.submit(self._machine.boot).result()
        return True

    def find_leaks(self, known_ids):
        script = f"python3 -B {CHECKOUT}/test/soak/leaks.py /root/state {' '.join(known_ids)}"
        return self._sandkeep.shell(script).splitlines()
