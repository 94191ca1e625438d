TARGETS = {}
"""By name: the function, and the valid inputs that a fuzzer starts from."""


def target(*samples):
    def register(function):
        TARGETS[function.__name__] = function, [s.encode() if isinstance(s, str) else s for s in samples]
        return function

    return register
