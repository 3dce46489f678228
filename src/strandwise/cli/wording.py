"""The library's messages name its arguments and functions; here they name flags and commands."""

import re
from collections.abc import Mapping

import click

COMMANDS = {
    "cpg.train_model": "cpg train",
    "custom.decode": "hmm decode",
    "genes.find_prokaryote_genes": "genes prokaryote",
}
_ARGUMENT = re.compile(r"`([\w.]+)(?:=([^`]*))?`")


def _shell_value(value: str) -> str:
    """`{'a': 1}` as a=1, `[1, 2]` as 1,2, and text without its quotes."""
    if value[:1] in "{[(":
        value = re.sub(r"[][(){}'\"]", "", value).replace(": ", "=").replace(", ", ",")
    return value.strip("'\"")


def in_shell_terms(message: str, command: click.Command, flags: Mapping[str, str]) -> str:
    """`flags` spells what no option is named for, by `name` or by `name=value`."""

    def spelled(match: re.Match[str]) -> str:
        name, value = match.groups()
        if name in COMMANDS:
            return f"`strandwise {COMMANDS[name]}`"
        if (whole := match[0].strip("`")) in flags:
            return flags[whole]
        parameter = next((one for one in command.params if one.name == name), None)
        if name in flags:
            flag = flags[name]
        elif isinstance(parameter, click.Option):
            negated = value == "False" and parameter.secondary_opts
            flag = next((o for o in negated or parameter.opts if o[1] == "-"), parameter.opts[0])
        elif parameter:
            return (parameter.metavar or name.upper()).strip("[].")
        else:
            return match[0]
        return flag if value in (None, "True", "False") else f"{flag} {_shell_value(value)}"

    return _ARGUMENT.sub(spelled, message)
