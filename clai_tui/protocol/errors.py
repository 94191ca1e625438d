"""Errors that cross the socket. Their text is written for the user and shown as it is."""


class ClaiError(Exception):
    """The work failed."""

    http_status = 500
    exit_code = 1


class UsageError(ClaiError):
    """Wrong usage or configuration."""

    http_status = 400
    exit_code = 2


class Unauthorized(UsageError):
    http_status = 401


class Forbidden(UsageError):
    http_status = 403


class TooLarge(UsageError):
    http_status = 413


class TooManyRequests(ClaiError):
    http_status = 429


class NotFound(UsageError):
    http_status = 404


class Conflict(ClaiError):
    """Someone else got there first."""

    http_status = 409


class Unavailable(ClaiError):
    """The runtime cannot be reached, or cannot take work just now."""

    http_status = 503


_KINDS = (ClaiError, UsageError, Forbidden, TooLarge, TooManyRequests, NotFound, Conflict, Unavailable)
BY_HTTP_STATUS = {kind.http_status: kind for kind in _KINDS}
