"""How commands are declared: each with examples, and with the sets of options that several commands share."""

from collections.abc import Callable, Iterable
from typing import Any

import click
from click.core import ParameterSource

from worktray.cli.values import ValueType
from worktray.runner.options import Option
from worktray.runner.values import SWITCH

AFTER_DASHES = "worktray.after_dashes"
"""The key in `Context.meta` for the arguments after `--`, which click does not keep apart from the others."""

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def as_click(option: Option) -> click.Option:
    names = [option.flag, option.name]
    if option.value is SWITCH:
        return click.Option(names, is_flag=True, help=option.help)

    def gather(ctx: click.Context, param: click.Parameter, values: tuple[Any, ...]) -> Any:
        if option.is_list:
            return option.split(values)
        if len(values) > 1:  # dropping a filter silently would widen a deletion
            raise click.BadParameter("it is given more than once.")
        return values[0] if values else option.default

    kind = ValueType(option.value)
    return click.Option(names, type=kind, help=option.help, metavar=option.metavar, multiple=True, callback=gather)


class OptionSet:
    """Options that reach a command as one dictionary, `argument`, which holds only those that were given."""

    def __init__(self, argument: str, title: str, declared: list[Option]) -> None:
        self.argument, self.title, self._declared = argument, title, declared
        self.options = [*map(as_click, declared)]

    def without(self, *names: str) -> "OptionSet":
        return OptionSet(self.argument, self.title, [option for option in self._declared if option.name not in names])


class Command(click.Command):
    """Its `epilog` holds its examples, one a line."""

    option_sets: tuple[OptionSet, ...] = ()

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta[AFTER_DASHES] = tuple(args[args.index("--") + 1 :]) if "--" in args else ()
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        for option_set in self.option_sets:
            values = {name: ctx.params.pop(name) for option in option_set.options if (name := option.name)}
            given = (name for name in values if ctx.get_parameter_source(name) is ParameterSource.COMMANDLINE)
            ctx.params[option_set.argument] = {name: values[name] for name in given}
        return super().invoke(ctx)

    def own_options(self) -> list[click.Option]:
        shared = [option for option_set in self.option_sets for option in option_set.options]
        return [option for option in self.params if isinstance(option, click.Option) and option not in shared]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, options in [
            ("Options", self.own_options()),
            *((each.title, each.options) for each in self.option_sets),
        ]:
            if records := help_records(ctx, options):
                with formatter.section(title):
                    formatter.write_dl(records)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        examples = (self.epilog or "").splitlines()
        with formatter.section("Examples" if len(examples) > 1 else "Example"):
            formatter.write("".join(f"  {example}\n" for example in examples))


class Group(click.Group, Command):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


def help_records(ctx: click.Context, options: Iterable[click.Option]) -> list[tuple[str, str]]:
    return [record for option in options if (record := option.get_help_record(ctx))]


def command(
    *examples: str,
    options: Iterable[Option] = (),
    sets: Iterable[OptionSet] = (),
    under: Group | None = None,
    name: str | None = None,
) -> Callable[[Callable[..., int | None]], Command]:
    """Makes a function a command. It may return an exit status. `name` defaults to its name up to the first `_`."""

    def declare(function: Callable[..., int | None]) -> Command:
        word = name or function.__name__.partition("_")[0]
        made = click.command(word, cls=Command, epilog="\n".join(examples))(function)
        made.params[:0] = map(as_click, options)
        made.option_sets = tuple(sets)
        made.params += [option for option_set in made.option_sets for option in option_set.options]
        if under:
            under.add_command(made)
        return made

    return declare
