"""Errors that cross the socket. Their text is written for the user and shown as it is."""


class ClaiError(Exception):
    """The work failed."""

    http_status = 500
    exit_code = 1


class UsageError(ClaiError):
    """Wrong usage or configuration."""

    http_status = 400
    exit_code = 2


class NotFound(UsageError):
    http_status = 404


class Conflict(ClaiError):
    """Someone else got there first."""

    http_status = 409


class Unavailable(ClaiError):
    """The runtime cannot be reached, or cannot take work just now."""

    http_status = 503


BY_HTTP_STATUS = {e.http_status: e for e in (ClaiError, UsageError, NotFound, Conflict, Unavailable)}
