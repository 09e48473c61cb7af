"""`lockcheck dump ir|summary FILE FUNCTION`"""

import argparse

from lockcheck.cli.failures import CLEAN
from lockcheck.cli.options import add_engine_options, engine_options
from lockcheck.cli.output import emit
from lockcheck.config.options import prepare
from lockcheck.report.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [OPTION...] ir|summary FILE FUNCTION"
    parser.add_argument("what", choices=("ir", "summary"), help="its control-flow graph, or its effect on locks")
    parser.add_argument("file", metavar="FILE", help="the C file that defines the function")
    parser.add_argument("function", metavar="FUNCTION", help="the function's name")
    add_engine_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from lockcheck.run.pipeline import dump

    request, _ = prepare(engine_options(arguments, [arguments.file]))
    text = dump(request, arguments.what, arguments.function)
    emit("".join(f"{printable(line.expandtabs())}\n" for line in text.rstrip("\n").split("\n")))
    return CLEAN
