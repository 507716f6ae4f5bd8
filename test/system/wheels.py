"""Wheels of small made-up packages."""

import base64
import io
import zipfile


def wheel(version, package="tally-kit", module="tally"):
    """A wheel's name and bytes. Its module has the version as `release`."""
    stem = f"{package.replace('-', '_')}-{version}"
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr(f"{module}/__init__.py", f"release = {version!r}")
        info = f"{stem}.dist-info"
        metadata = f"Metadata-Version: 2.1\nName: {package}\nVersion: {version}"
        files.writestr(f"{info}/METADATA", metadata)
        tags = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any"
        files.writestr(f"{info}/WHEEL", tags)
        files.writestr(
            f"{info}/RECORD", f"{module}/__init__.py,,\n{info}/METADATA,,\n{info}/WHEEL,,"
        )
    return f"{stem}-py3-none-any.whl", archive.getvalue()


def put_wheel(box, version, *names, **named):
    """Write one in the sandbox's workspace, and return its name."""
    name, data = wheel(version, *names, **named)
    content = base64.b64encode(data).decode()
    assert not box.call("write_file", path=name, content=content, encoding="base64").is_error
    return name
