"""read_file and write_file."""

import base64
import hashlib
import random

import pytest
from harness import peak_memory
from keeping import needs_runc


def put(box, path, data):
    result = box.call(
        "write_file", path=path, content=base64.b64encode(data).decode(), encoding="base64"
    )
    assert not result.is_error, result


@pytest.mark.parametrize("size", [0, 20_000, 200_000, 5_000_000])
def test_what_is_written_arrives_whole(shared_box, size):
    data = random.Random(size).randbytes(size)
    text = data.decode("latin-1")
    put(shared_box, "whole.bin", data)
    shared_box.call("write_file", path="whole.txt", content=text)
    assert shared_box.bash("sha256sum whole.bin whole.txt").output.split()[::2] == [
        hashlib.sha256(data).hexdigest(),
        hashlib.sha256(text.encode()).hexdigest(),
    ]


def test_writing_makes_folders_replaces_and_appends(shared_box):
    path = "résumé folder/deep er/naïve 'file'.txt"
    shared_box.call("write_file", path=path, content="a long first version\n")
    shared_box.call("write_file", path=path, content="one\n")
    shared_box.call("write_file", path=path, content="two\n", append=True)
    assert shared_box.call("read_file", path=f"/workspace/{path}").output == "one\ntwo"


def test_replacing_a_script_keeps_it_executable(shared_box):
    shared_box.bash("touch tool; chmod +x tool")
    shared_box.call("write_file", path="tool", content="#!/bin/sh\necho ran\n")
    assert shared_box.bash("./tool").output == "ran"


def test_a_failed_write_changes_nothing(shared_box):
    put(shared_box, "safe/file", b"before")
    for arguments in (
        {"path": "safe/file", "content": "not base64!", "encoding": "base64"},
        {"path": "safe", "content": "over a folder"},
        {"path": "safe/file/below", "content": "under a file"},
        {"path": "safe/file\0.txt", "content": "a NUL in the name"},
    ):
        assert shared_box.call("write_file", **arguments).is_error, arguments
    assert shared_box.bash("ls -A safe; cat safe/file").output == "file\nbefore"


def test_pages_follow_on_from_each_other(shared_box):
    shared_box.bash("seq 1200 > numbers")
    first = shared_box.call("read_file", path="numbers").output.splitlines()
    assert first[:-1] == [str(number) for number in range(1, 501)]
    assert "offset=501" in first[-1]
    middle = shared_box.call("read_file", path="numbers", offset=501, limit=2).output.splitlines()
    assert middle[:-1] == ["501", "502"]
    assert "offset=503" in middle[-1]
    assert shared_box.call("read_file", path="numbers", offset=1199).output == "1199\n1200"
    assert "ends before 1201" in shared_box.call("read_file", path="numbers", offset=1201).output


def test_a_huge_line_is_cut_and_says_so(shared_box):
    put(shared_box, "line", "é".encode() * 500_000)
    text = shared_box.call("read_file", path="line").output
    assert len(text) < 30_000
    assert "is cut" in text
    assert "\ufffd" not in text


@needs_runc("/proc keeps no peak of memory")
def test_a_huge_sparse_file_takes_flat_memory(server, box):
    box.bash("truncate -s 6G hole")
    text = box.call("read_file", path="hole").output
    assert "6 GiB" in text
    assert len(text) < 30_000
    inside = box.bash("cat /proc/[0-9]*/status | awk '/VmHWM/ { print $2 }' | sort -n | tail -1")
    assert int(inside.output) < 100 * 1024
    assert peak_memory(server.daemon_pid()) < 100 * 2**20


def test_special_files_are_refused_without_a_wait(shared_box):
    shared_box.bash("mkfifo pipe")
    for path, words in (("pipe", "FIFO"), ("/dev/zero", "device")):
        result = shared_box.call("read_file", path=path)
        assert result.is_error
        assert words in result.text
    assert shared_box.call("write_file", path="pipe", content="x", append=True).is_error


def test_a_missing_file_is_named(shared_box):
    result = shared_box.call("read_file", path="absent.txt")
    assert result.is_error
    assert "/workspace/absent.txt" in result.text


def test_a_folder_is_listed(shared_box):
    shared_box.bash("mkdir -p listed/inner; echo hi > listed/file; ln -s file listed/link")
    listing = shared_box.call("read_file", path="listed").output
    assert listing.splitlines() == ["file  (3 B)", "inner/", "link -> file"]


def test_a_binary_file_is_described(shared_box):
    text = shared_box.call("read_file", path="/bin/ls").output
    assert "ELF" in text
    assert len(text) < 500


@pytest.mark.parametrize("lines_before", [0, 3, 5000])
def test_a_log_with_nuls_is_not_taken_for_a_binary_file(shared_box, lines_before):
    put(shared_box, "log", b"started\n" * lines_before + b"cut" + bytes(900) + b"started\n")
    result = shared_box.call("read_file", path="log", offset=lines_before + 1)
    assert result.is_error
    assert f"binary data at line {lines_before + 1}; read it with bash" in result.text


def test_an_image_is_an_image(shared_box):
    shared_box.python("from PIL import Image; Image.new('RGB', (8, 8)).save('small.png')")
    [image] = shared_box.call("read_file", path="small.png").images
    assert image.startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "data", ["café\r\nthé\r\n".encode(), "café\nthé\n".encode("utf-8-sig")], ids=["CRLF", "BOM"]
)
def test_utf8_variants_read_as_their_text(shared_box, data):
    put(shared_box, "variant", data)
    assert shared_box.call("read_file", path="variant").output.split("\n")[:2] == ["café", "thé"]


@pytest.mark.parametrize("codec", ["latin-1", "utf-16"])
def test_other_encodings_are_named(shared_box, codec):
    put(shared_box, "encoded", "name,drink\nRené,café\n".encode(codec))
    result = shared_box.call("read_file", path="encoded")
    assert result.is_error
    assert codec in result.text.lower()
    advice = result.text[result.text.index("iconv") :].splitlines()[0]
    assert shared_box.bash(advice).output.endswith("René,café")


def test_links_inside_the_sandbox_work(shared_box):
    shared_box.bash("mkdir /srv/real; ln -s /srv/real absolute; ln -s absolute/file relative")
    put(shared_box, "absolute/file", b"first")
    assert shared_box.call("read_file", path="relative").output == "first"
    put(shared_box, "relative", b"second")
    assert shared_box.bash("test -L relative && cat /srv/real/file").output == "second"
