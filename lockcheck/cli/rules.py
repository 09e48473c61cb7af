"""`lockcheck rules [RULE]`"""

import argparse

from lockcheck.cli.failures import CLEAN
from lockcheck.cli.output import emit
from lockcheck.config.file import known_rules


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rule", metavar="RULE", nargs="?", help="the rule to explain")


def run(arguments: argparse.Namespace) -> int:
    from lockcheck.config.registry import load_rules

    rules = load_rules()
    if arguments.rule is None:
        width = max(map(len, rules), default=0)
        emit("".join(f"{name:<{width}}  {rule.severity:<7}  {rule.summary}\n" for name, rule in sorted(rules.items())))
    else:
        known_rules((arguments.rule,), "rules")
        rule = rules[arguments.rule]
        emit(f"{rule.name} ({rule.severity})\n\n{rule.documentation.strip() or rule.summary}\n")
    return CLEAN
