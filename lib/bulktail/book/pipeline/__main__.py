"""The command line: `python -m bulktail.book.pipeline book`, from the repository's root."""

import argparse
import sys

from bulktail.book.pipeline import BookError, commands


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bulktail.book.pipeline")
    subparsers = parser.add_subparsers(required=True)
    for command in (commands.book, commands.refresh, commands.preview, commands.data):
        subparser = subparsers.add_parser(command.__name__, help=command.__doc__)
        subparser.set_defaults(command=command)
        if command in (commands.book, commands.refresh):
            subparser.add_argument("--jobs", type=_jobs, help="notebooks at once; one a core")
        if command is commands.refresh:
            subparser.add_argument("names", nargs="*", help="notebooks; all if none is named")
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
