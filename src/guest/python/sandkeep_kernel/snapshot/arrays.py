"""numpy arrays and Arrow buffers, saved by address so that views still share their memory."""

import mmap
import os
from typing import Any

from ..errors import KernelError
from . import object_arrays, rebuild
from .reduction import Context, Reducer, Reduction, library_type, with_state

_PICKLING_HOOKS = ("__reduce__", "__reduce_ex__", "__setstate__")
# Up to this size a copy within the pickle costs less than a block of its own.
_LARGEST_INLINE = 1024


def reducer_for(kind: type) -> Reducer | None:
    ndarray = library_type("numpy", "ndarray")
    if kind is ndarray:
        return _array
    if issubclass(kind, ndarray):
        pickles_itself = any(getattr(kind, h) is not getattr(ndarray, h) for h in _PICKLING_HOOKS)
        masked = kind is library_type("numpy.ma", "MaskedArray")
        return _subclass if masked or not pickles_itself else None
    return _arrow_buffer if issubclass(kind, library_type("pyarrow", "Buffer")) else None


def _array(context: Context, array: Any) -> Reduction | None:
    if array.nbytes == 0:
        return None
    root = _root(array)
    if array.dtype.hasobject:
        return _object_array(context, array, root)
    memory: object
    if _is_inline(root) and array is root:
        order = "C" if array.flags.c_contiguous else "F"
        return rebuild.small_array, (array.tobytes(order), array.dtype, array.shape, order)
    if _is_inline(root) or _maps_its_file(root):
        memory, start = root, _address(root)
    elif type(owner := getattr(root.base, "obj", root.base)) is bytearray:
        memory, start = owner, _address(library_type("numpy", "frombuffer")(owner, "u1"))
    else:
        start, end = _bounds(array)
        memory = context.writer.memory(start, end - start, array)
    form = array.dtype, array.shape, array.strides, array.flags.writeable
    return rebuild.array, (memory, _address(array) - start, *form)


def _object_array(context: Context, array: Any, root: Any) -> Reduction | None:
    if not (root.flags.owndata and root.dtype.kind == array.dtype.kind == "O" and root.flags.forc):
        return None  # Numpy's own rule, which stores the elements.
    if array is not root:
        first = (_address(array) - _address(root)) // root.itemsize
        return rebuild.object_view, (root, first, array.shape, array.strides, array.flags.writeable)
    return object_arrays.reduce(context, array)


def _subclass(_: Context, array: Any) -> Reduction | None:
    ndarray = library_type("numpy", "ndarray")
    if array is _root(array):
        if _maps_its_file(array):
            return _memmap(array)
        if array.dtype.hasobject:
            return None
    attributes = dict(getattr(array, "__dict__", {}))
    if isinstance(array, library_type("numpy", "memmap")):
        attributes = attributes | {"_mmap": None} if _maps_its_file(_root(array)) else {}
    arguments = ndarray.view(array, ndarray), type(array)
    if not attributes:
        return rebuild.array_subclass, arguments
    return with_state(rebuild.array_subclass, arguments, rebuild.update_dict, attributes)


def _memmap(array: Any) -> Reduction:
    path, read_only = os.fspath(array.filename), array.mode == "r"
    if not read_only:
        array.flush()
    status = os.stat(path)
    arguments = {
        "mode": "r" if read_only else "r+",  # Never "w+", which would empty the file.
        "dtype": array.dtype,
        "offset": array.offset,
        "shape": array.shape,
        "order": "C" if array.flags.c_contiguous else "F",
    }
    stamp = status.st_size, status.st_mtime_ns if read_only else None
    return rebuild.memmap, (path, stamp, arguments)


def _arrow_buffer(context: Context, buffer: Any) -> Reduction | None:
    if not buffer.is_cpu:
        raise KernelError("it holds memory of another device")
    if buffer.size == 0:
        return None
    memory = context.writer.memory(buffer.address, buffer.size, buffer)
    return rebuild.arrow_buffer, (memory, buffer.size)


def _root(array: Any) -> Any:
    """The array that `array` is a view of, through any helper objects in between."""
    ndarray = library_type("numpy", "ndarray")
    root = link = array
    while (link := getattr(link, "obj" if type(link) is memoryview else "base", None)) is not None:
        if isinstance(link, ndarray):
            root = link
    return root


def _is_inline(root: Any) -> bool:
    flags = root.flags
    plain = type(root) is library_type("numpy", "ndarray") and root.dtype.names is None
    return (
        plain
        and root.nbytes <= _LARGEST_INLINE
        and all((flags.owndata, flags.forc, flags.writeable))
    )


def _maps_its_file(root: Any) -> bool:
    """Whether this is a shared `memmap` of a file that is still to be found under its name."""
    if type(root) is not library_type("numpy", "memmap") or not isinstance(root.base, mmap.mmap):
        return False
    if root.mode == "c" or root.filename is None:
        return False
    address, ending = _address(root), b" %s\n" % os.fsencode(os.path.realpath(root.filename))
    with open("/proc/self/maps", "rb") as maps:
        ranges = [line.split()[0].split(b"-") for line in maps if line.endswith(ending)]
    return any(int(start, 16) <= address < int(end, 16) for start, end in ranges)


def _address(array: Any) -> int:
    address: int = array.__array_interface__["data"][0]
    return address


def _bounds(array: Any) -> tuple[int, int]:
    reaches = [(n - 1) * stride for n, stride in zip(array.shape, array.strides, strict=True)]
    first = _address(array)
    start = first + sum(reach for reach in reaches if reach < 0)
    return start, first + sum(reach for reach in reaches if reach > 0) + array.itemsize
