"""Linux's system calls that Python lacks, or that its portable builds leave out."""

PIDFD_SEND_SIGNAL, LANDLOCK_CREATE_RULESET = 424, 444  # the same on every processor


def syscall(number: int, *arguments: int) -> int:
    """Negative if it failed."""
    import ctypes

    return int(ctypes.CDLL(None).syscall(*map(ctypes.c_long, (number, *arguments))))
