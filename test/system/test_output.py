"""Long output, and figures."""

import re
import struct

import pytest
from harness import peak_memory, wait_until

MIB = 2**20


def picture_size(data):
    """The width and height of a PNG or JPEG."""
    if data.startswith(b"\x89PNG"):
        return struct.unpack_from(">II", data, 16)
    assert data.startswith(b"\xff\xd8")
    position = 2
    while data[position + 1] not in (0xC0, 0xC1, 0xC2):
        position += 2 + struct.unpack_from(">H", data, position + 2)[0]
    return struct.unpack_from(">HH", data, position + 5)[::-1]


def test_one_huge_line_shows_both_ends_its_size_and_its_path(shared_box):
    result = shared_box.python('print("HEAD" + "g" * 3_000_000 + "TAIL")')
    path = result.meta["output_path"]
    assert result.output.startswith("HEADg")
    assert result.output.endswith("gTAIL")
    assert len(result.text) < 10_000
    assert "3000009" in result.text
    assert path in result.text
    assert shared_box.bash(f"wc -c < {path}; tail -c 5 {path}").output == "3000009\nTAIL"


def test_output_without_a_final_newline(shared_box):
    assert shared_box.bash("printf last").text.splitlines()[0] == "last"


@pytest.mark.parametrize(
    ("code", "cut"),
    [
        ("print('x\\n' * 200, end='')", False),
        ("print('x\\n' * 201, end='')", True),
        ("print('é' * 10_000, end='')", False),
        ("print('é' * 10_001, end='')", True),
    ],
)
def test_where_output_is_cut(shared_box, code, cut):
    result = shared_box.python(code)
    assert ("output_path" in result.meta) == cut
    assert "\ufffd" not in result.output


def test_endless_output_takes_flat_memory_and_capped_disk(server, box):
    def bytes_printed():
        size = re.search(r"output is (\d+) bytes", box.call("status", step=1, wait=0.2).text)
        return int(size[1]) if size else 0

    box.start("bash", command="yes")
    wait_until(lambda: bytes_printed() > 400 * MIB)
    result = box.call("interrupt")
    assert result.status == "interrupted"
    assert len(result.text) < 10_000
    assert "only the first 256 MiB" in result.text
    assert box.bash(f"stat -c %s {result.meta['output_path']}").output == str(256 * MIB)
    inside = box.bash("cat /proc/[0-9]*/status | awk '/VmHWM/ { print $2 }' | sort -n | tail -1")
    assert int(inside.output) * 1024 < 100 * MIB
    assert peak_memory(server.daemon_pid()) < 100 * MIB
    assert peak_memory(box.client.process.pid) < 100 * MIB


def test_a_figure_comes_back_once(shared_box):
    result = shared_box.python("import matplotlib.pyplot as plt; plt.plot([1, 2]); plt.show()")
    assert [part["mimeType"] for part in result.raw["content"][1:]] == ["image/png"]
    assert result.images[0].startswith(b"\x89PNG")
    assert shared_box.python("pass").images == []


def test_figures_need_no_show(shared_box):
    code = "import matplotlib.pyplot as plt\nfor n in (1, 2): plt.figure().gca().plot([0, n])"
    assert len(set(shared_box.python(code).images)) == 2


def test_a_huge_figure_is_scaled_down_and_kept_whole(shared_box):
    result = shared_box.python(
        "import matplotlib.pyplot as plt, numpy as np\n"
        "noise = np.random.default_rng(0).integers(0, 256, (3000, 3000, 3), dtype='uint8')\n"
        "plt.figure(figsize=(30, 30), dpi=100).figimage(noise)\n"
        "plt.show()"
    )
    if result.status == "running":
        result = shared_box.wait_for_step(result.meta["step"])
    [image] = result.images
    assert max(picture_size(image)) <= 2000
    assert len(image) < 750_000
    path = re.search(r"/outputs/\S+", result.text)[0]
    width = shared_box.python(f"from PIL import Image; Image.open('{path}').width")
    assert int(width.output) >= 3000
    [read] = shared_box.call("read_file", path=path).images
    assert max(picture_size(read)) <= 2000
    assert len(read) < 750_000
