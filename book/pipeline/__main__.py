"""The command line: `python -m book.pipeline book`, from the repository's root."""

import argparse
import sys
from pathlib import Path

from book.pipeline import BookError, commands


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m book.pipeline")
    subparsers = parser.add_subparsers(required=True)
    names = ("book", "browse", "pdf", "refresh", "text", "figure", "preview", "data", "archive")
    for name in names:
        command = getattr(commands, name)
        subparser = subparsers.add_parser(name, help=command.__doc__)
        subparser.set_defaults(command=command)
        if name in ("book", "pdf", "refresh"):
            subparser.add_argument("--jobs", type=_jobs, help="notebooks at once; one a core")
        if name in ("refresh", "text"):
            subparser.add_argument("names", nargs="*", help="notebooks; all if none is named")
        if name == "book":
            subparser.add_argument("--complete", action="store_true", help="skip no notebook")
        if name == "browse":
            subparser.add_argument("--site", type=Path, default=commands.SITE, help="a built book")
        if name == "figure":
            subparser.add_argument("name", help="as the index of figures gives it")
    arguments = vars(parser.parse_args())
    try:
        arguments.pop("command")(**arguments)
    except BookError as error:
        sys.exit(f"Stopped: {error}")
    except KeyboardInterrupt:
        sys.exit("Stopped: interrupted")


def _jobs(text: str) -> int:
    if not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"must be a whole number, 1 or more, not {text!r}")
    return int(text)


if __name__ == "__main__":
    main()
