"""Installing packages under a running kernel."""

from wheels import put_wheel


def test_an_install_needs_no_restart_and_a_replacement_is_told(box):
    first, second = put_wheel(box, "1.0"), put_wheel(box, "2.0")
    assert "ModuleNotFoundError" in box.python("kept = 11; import tally").text
    assert box.bash(f"pip install -q {first}").output == ""
    assert box.python("import tally; print(tally.release)").output == "1.0"

    notice = "The Python kernel still holds tally_kit 1.0, although 2.0 is now installed"
    assert notice in box.bash(f"pip install -q {second}").output
    assert notice in box.python("import tally").output
    assert box.python("print(tally.release)").output == "1.0"

    restarted = box.python("pending = (n for n in [1])\n%restart")
    assert restarted.meta["lost"] == ["pending"]
    assert box.python("print(tally.release, kept)").output == "2.0 11"
    assert "still holds tally_kit 2.0" in box.python(f"!pip install -q {first}").output


def test_replacing_a_package_that_was_never_imported_says_nothing(box):
    first, second = put_wheel(box, "1.0"), put_wheel(box, "2.0")
    assert box.python(f"!pip install -q {first}").output == ""
    upgrade = f"!pip install -q {second}\nimport tally; print(tally.release)"
    assert box.python(upgrade).output == "2.0"


def test_editable_and_user_installs_need_no_restart(box):
    folder = box.python("import site; print(site.getsitepackages()[0])").output
    # What `pip install --editable` leaves, which would need a build backend from an index.
    box.bash(f"mkdir src; echo x = 7 > src/own.py; echo $PWD/src > {folder}/__editable__.own.pth")
    assert box.python("import own; print(own.x)").output == "7"
    assert box.bash(f"pip install -q --user {put_wheel(box, '1.0')}").output == ""
    assert box.python("import tally; print(tally.release)").output == "1.0"
