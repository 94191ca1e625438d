"""The program's entry."""

import atexit
import gc


def main() -> None:
    # Most commands last a moment, and would spend a fifth of it searching the imported modules for garbage.
    gc.disable()  # until the command is loaded
    atexit.register(gc.freeze)
    from clai_tui.cli.main import main

    main()


if __name__ == "__main__":
    main()
