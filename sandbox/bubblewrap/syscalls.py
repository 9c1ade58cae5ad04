"""A seccomp filter for the few system calls that reach past namespaces."""

import errno
import struct

# Each pair of numbers below is for these two.
_MACHINES = ("x86_64", "aarch64")
_AUDIT_ARCH = (0xC000003E, 0xC00000B7)
_SOCKET = (41, 198)
# The key calls reach the user's session keyring. Tracing could undo the first process's promise to
# die with its owner. An io_uring opens sockets without calling socket().
_REFUSED = {
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "ptrace": (101, 117),
    "process_vm_writev": (311, 271),
    "io_uring_setup": (425, 425),
}
_AF_VSOCK = 40  # Leads to a virtual machine's host, whatever the network namespace.
_X32_CALLS = 0x40000000

_NUMBER, _ARCH, _FIRST_ARGUMENT = 0, 4, 16  # Offsets in struct seccomp_data.
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_ALLOW, _REFUSE = 0x7FFF0000, 0x00050000 | errno.ENOSYS


def syscall_filter(machine_name: str) -> bytes:
    """The filter as classic BPF. On a processor whose numbers we lack, it allows everything."""
    allow, refuse = _step(_RETURN, _ALLOW), _step(_RETURN, _REFUSE)
    if machine_name not in _MACHINES:
        return allow
    machine = _MACHINES.index(machine_name)
    return b"".join(
        [
            _step(_LOAD, _ARCH),
            _step(_IF_EQUAL, _AUDIT_ARCH[machine], then_skip=1) + refuse,
            _step(_LOAD, _NUMBER),
            _step(_IF_AT_LEAST, _X32_CALLS, else_skip=1) + refuse,
            *(_step(_IF_EQUAL, call[machine], else_skip=1) + refuse for call in _REFUSED.values()),
            _step(_IF_EQUAL, _SOCKET[machine], then_skip=1) + allow,
            _step(_LOAD, _FIRST_ARGUMENT),
            _step(_IF_EQUAL, _AF_VSOCK, else_skip=1) + refuse,
            allow,
        ]
    )


def _step(code: int, value: int, *, then_skip: int = 0, else_skip: int = 0) -> bytes:
    return struct.pack("=HBBI", code, then_skip, else_skip, value)
