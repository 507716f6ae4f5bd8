"""What `sandkeep rebuild` lets differ, line by line. test_export.py has whole analyses."""

import sys
from datetime import datetime

import pytest
from harness import REPOSITORY

sys.path.append(str(REPOSITORY / "src/guest/python"))

from sandkeep_rebuild.chatter import without_chatter
from sandkeep_rebuild.likeness import Likeness, Period, printed_lines
from sandkeep_rebuild.timings import Timings

THEN = Period(datetime(2027, 1, 4, 10, 0), datetime(2027, 1, 4, 11, 0))
NOW = Period(datetime(2027, 3, 15, 8, 0), datetime(2027, 3, 15, 8, 5))
CLOCK = "start = time.time()\nspent = time.time() - start\n"


def alike(code, old, new):
    lines = without_chatter(code, printed_lines(old), printed_lines(new))
    return not Likeness(THEN, NOW, Timings().cues_in(code)).first_difference(*lines)


@pytest.mark.parametrize(
    ("code", "old", "new"),
    [
        ("", "at 2027-01-04T10:30:01.25Z", "at 2027-03-15T08:01:59.5Z"),
        ("", "Mon Jan  4 10:30:01 UTC 2027", "Mon Mar 15 08:01:00 UTC 2027"),
        ("", "-rw- 12 Jan  4 10:30 a", "-rw- 12 Mar 15 08:01 a"),
        ("", "(D:20270104103001Z)", "(D:20270315080100Z)"),
        ("", "Report of 2027-01-04", "Report of 2027-03-15"),
        ("", "[10:30:01] <A at 0x7f00aa10>", "[08:01:00] <A at 0x7fbb0020>"),
        ("", "1\n/a.py:3: UserWarning: x\n  warn(x)\n", "1\n"),
        ("", "\r 50%|#| 1/2 [00:01<00:01, 1.2it/s]\nend", "end"),
        (CLOCK + "print('took', round(spent, 2), 's')", "took 1.2 s", "took 13.01 s"),
        (CLOCK + "print('%d rows, %.1f s' % (n, spent))", "5 rows, 1.0 s", "5 rows, 2.0 s"),
        (CLOCK + "json.dump({'seconds': spent}, f)", '{"seconds": 1.5}', '{"seconds": 2}'),
        (CLOCK + "spent", "0.5", "1e-05"),
        ("!pip install a", "Collecting a\nSuccessfully installed a-1", "Requirement already"),
        ("apt-get install jq; jq", "Setting up jq\n4", "jq is already the newest version\n4"),
    ],
)
def test_what_rightly_differs(code, old, new):
    assert alike(code, old, new)


@pytest.mark.parametrize(
    ("code", "old", "new"),
    [
        ("", "2026-05-01 10:30:01", "2026-05-01 10:30:02"),
        ("", "2027-01-04 10:30:01", "2027-01-04 10:30:02"),
        ("", "took 12 ms", "took 13 ms"),
        ("", "flags 0x7f00aa10", "flags 0x7f00aa11"),
        ("", "0.30000000000000004", "0.3"),
        ("", "a\nb", "a"),
        (CLOCK + "print('%d rows, %.1f s' % (n, spent))", "5 rows, 1.0 s", "6 rows, 1.0 s"),
        (CLOCK + "print(f'mean {mean} s, took {spent} s')", "mean 1 s", "mean 2 s"),
        (CLOCK + "spent = 3\nprint('took', spent)", "took 3", "took 4"),
        (CLOCK + "print(f't={spent}', f'count={n}')", "count=5", "count=6"),
        (CLOCK + "print(f'{spent:.1f}s'); print(n, 'samples')", "5 samples", "6 samples"),
        ("print(datetime.now()); print(len(table))", "700", "699"),
        ("pip install a; wc -l data", "Collecting a\n7", "8"),
        ("apt-get install jq; jq", "Setting up jq\n4", "5"),
        ("apt-get install jq; grep ERROR log", "Setting up jq\nERROR one", "Reading package lists"),
    ],
)
def test_what_must_not(code, old, new):
    assert not alike(code, old, new)
