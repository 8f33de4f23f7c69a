"""The `kg` command's entry point. It imports almost nothing before it can catch Ctrl-C."""

import signal
import sys

INTERRUPTED = 130  # This is what shells report.


def main() -> None:
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # A shell's background job ignores it.
        signal.signal(signal.SIGINT, interrupt)
    try:
        from kg import cli

        cli.main()
    except KeyboardInterrupt, Exception:
        if not interrupted:
            raise
        sys.exit(INTERRUPTED)  # numpy and torch turn an interrupt during their import into errors of their own.
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Python is exiting, and would print one as an error.


if __name__ == "__main__":
    main()
