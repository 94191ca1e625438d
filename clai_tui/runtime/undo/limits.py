"""What undo covers, and how much it keeps."""

MB = 1_000_000
LARGEST_FILE = 10 * MB
MOST_COVERED = 500 * MB
MOST_ENTRIES = 200_000
DEEPEST = 100

MOST_HISTORY = 500 * MB
MOST_SPANS = 10_000
KEPT_DAYS = 30
MOST_IN_ALL = 5000 * MB
SPARE_DISK = 200 * MB

COVERAGE = (
    f"Not covered: ignored files, files over {LARGEST_FILE // MB} MB, .git, dependency folders, memory/runs, "
    f"and grants outside the workspace. Changes are kept for up to {KEPT_DAYS} days."
)
