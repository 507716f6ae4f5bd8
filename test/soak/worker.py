"""Random work in one sandbox after another, with each reply entered in the sandbox's ledger."""

import copy
import hashlib
import json
import random
import re
import threading
import time

from caller import IN_DOUBT, Caller
from ledger import Ledger, require

WEIGHTS = {
    "python": 30,
    "bash": 10,
    "write": 12,
    "append": 6,
    "upload": 3,
    "audit": 6,
    "look": 4,
    "rest": 4,
    "hibernate": 7,
    "fork": 2,
    "replace": 2,
}
AUDIT = """cd /workspace; echo "tally $(cat tally 2>/dev/null)"
echo "appended $(cat appended 2>/dev/null)"
find . -type f ! -name tally ! -name appended -exec md5sum {} +"""


class Worker:
    """`target` is where sandkeep runs; `schedule` says whether more faults are wanted."""

    def __init__(self, seed, target, schedule):
        self.diary = []
        self.caller = Caller(target, self.note)
        self.id = self.ledger = None
        self._rng = random.Random(seed)
        self._target, self._schedule = target, schedule
        self._mark = 0
        self._seconds = {}  # How long each kind of work took last, to aim faults within it.
        self._asleep = self._struck = False
        self._cuts = 0

    def note(self, line):
        self.diary.append(f"{time.time() % 1000:7.3f} {line}")

    def run(self):
        while not self.id:
            self._adopt(self.caller.call("new_sandbox"), Ledger())
        while self._schedule.wants_more():
            self.perform(self._rng.choices(list(WEIGHTS), list(WEIGHTS.values()))[0])

    def perform(self, work):
        moment = "wake" if self._asleep and work in ("python", "bash", "write") else work
        self._asleep &= work in ("look", "rest")
        kind = self._schedule.draw(self._rng, moment)
        delay = self._rng.random() * self._seconds.get(moment, 0.1)
        strike = threading.Timer(delay, self._strike, (kind, moment, self.id))
        began = time.monotonic()
        if kind:
            strike.start()
        try:
            self._mark += 1
            getattr(self, work)()
        finally:
            if kind:
                strike.join()
        if not kind:
            self._seconds[moment] = min(time.monotonic() - began, self._target.longest_aim)
        self._enter_harm()
        self._struck, self._cuts = False, self._cuts_entered

    def _strike(self, kind, moment, sandbox_id):
        self._struck = kind in ("agent", "kernel")
        self.note(f"FAULT: {kind}")
        if self.caller.kill() if kind == "client" else self._target.strike(kind, sandbox_id):
            self._schedule.count(kind, moment)

    def _enter_harm(self):
        self.ledger.variables.harmed |= self._struck
        self._cuts_entered = self._target.power_cuts
        if self._cuts_entered != self._cuts:
            self.ledger.note_power_cut()

    def _call(self, tool, **arguments):
        return self._hear(self.caller.call(tool, sandbox_id=self.id, **arguments))

    def _hear(self, result):
        self._enter_harm()
        if result:
            self.ledger.variables.hear(result)
        return result

    def _step(self, tool, **arguments):
        """The step's result. After a failure, `status` tells whether it ran, and how it ended."""
        result = self._call(tool, **arguments)
        if not result or result.status == "running" or "step" not in result.meta:
            result = self._find_step()
        if result:
            self.ledger.last_step = result.meta["step"]
        return result

    def _find_step(self):
        deadline = time.monotonic() + self._target.patience
        while (overview := self.look(wait=10)).meta["state"] == "busy":
            require(time.monotonic() < deadline, f"{self.id} stays busy")
        last = int(re.search(r"Steps: (\d+) finished", overview.text)[1])
        if last <= self.ledger.last_step:
            return None
        result = self._hear(self.caller.insist("status", sandbox_id=self.id, step=last, wait=10))
        return result if f"# mark {self._mark}\n" in result.text else None

    def _enter_tally(self, result):
        if result and result.status == "ok":
            self.ledger.tally.certain[self._mark] = result.meta["step"]
        else:
            self.ledger.tally.possible.add(self._mark)

    def python(self):
        ledger = self.ledger
        result = self._step("run_script", code=ledger.variables.code(self._mark, self._rng))
        self._enter_tally(result)
        if result:
            ledger.variables.steps[self._mark] = result.meta["step"]
        if passed := result and result.status == "ok":
            ledger.variables.check(self._mark, result.text, ledger.power_was_cut)
            ledger.power_was_cut = False
        return passed

    def bash(self):
        command = f"# mark {self._mark}\nprintf '{self._mark} ' >> /workspace/tally && sleep 0.02"
        self._enter_tally(self._step("bash", command=command))

    def write(self):
        path = self._rng.choice(["./a", "./b", "./folder/c", f"./new-{self._mark % 4}/deep/d"])
        content = f"{self._mark} " * self._rng.choice([1, 1000, 100_000])
        result = self._call("write_file", path=path, content=content)
        if not result or not result.is_error or IN_DOUBT.search(result.text):
            digest = hashlib.md5(content.encode()).hexdigest()
            self.ledger.note_write(path, digest, acknowledged=result and not result.is_error)

    def append(self):
        result = self._call("write_file", path="appended", content=f"{self._mark} ", append=True)
        if result and not result.is_error:
            self.ledger.appended.certain[self._mark] = 0
        elif not result or IN_DOUBT.search(result.text):
            self.ledger.appended.possible.add(self._mark)

    def upload(self):
        source, digest = self._rng.choice(self._target.uploads)
        copied = self.caller.command("cp", source, f"{self.id}:uploaded")
        self.ledger.note_write("./uploaded", digest, acknowledged=copied is not None)

    def audit(self):
        result = self._step("bash", command=f"# mark {self._mark}\n{AUDIT}")
        if passed := result and result.status == "ok":
            output = result.text.rpartition("\nOutput:\n")[2]
            marks = dict(re.findall(r"^(tally|appended) (.*)", output, re.MULTILINE))
            files = re.findall(r"^(\w{32})  (.*)", output, re.MULTILINE)
            self.ledger.check_files(**marks, digests={path: digest for digest, path in files})
        return passed

    def look(self, wait=0):
        overview = self._hear(self.caller.insist("status", sandbox_id=self.id, wait=wait))
        if safe := re.search(r"Safe on disk: the variables as of step (\d+)", overview.text):
            self.ledger.variables.safe_step = int(safe[1])
        return overview

    def rest(self):
        """Long enough for a background snapshot, and at times for the sandbox to fall asleep."""
        time.sleep(self._rng.uniform(0.2, 2.5))
        self._asleep = self.look().meta["state"] in ("frozen", "hibernated")

    def hibernate(self):
        self._target.choose_way(self._rng)
        answer = self.caller.command("hibernate", self.id, "--json")
        way = answer and json.loads(answer)["way"]
        self.ledger.variables.may_drop_generators |= way != "exact"
        self._asleep = True
        if way:
            self._schedule.count_sleep(way)

    def fork(self):
        result = self.caller.call("new_sandbox", fork_of=self.id)
        self._enter_harm()
        ledger = copy.deepcopy(self.ledger)
        ledger.variables.may_drop_generators = True
        self._adopt(result, ledger)

    def replace(self):
        self._adopt(self.caller.call("new_sandbox"), Ledger())

    def _adopt(self, result, ledger):
        """Goes on in the sandbox that was made, if one was, and ends the one before."""
        if not result or result.status != "ok":
            return
        if self.id:
            self.verify()
            self.caller.call("end_sandbox", sandbox_id=self.id)
        self.id, self.ledger = result.meta["sandbox_id"], ledger
        ledger.variables.hear(result)

    def verify(self):
        """Checks the variables and the files, however many tries the faults make that take."""
        deadline = time.monotonic() + self._target.patience
        for check in (self.python, self.audit):
            self._mark += 1
            while not check():
                require(time.monotonic() < deadline, f"{self.id} no longer runs steps")
                time.sleep(0.1)
                self._mark += 1
