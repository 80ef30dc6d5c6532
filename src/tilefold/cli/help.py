"""Help pages that show no Python type beside a flag or an argument."""

from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption


def _without_types(page: TyperCommand | TyperGroup, ctx: object) -> None:
    for parameter in page.get_params(ctx):  # type: ignore[arg-type]
        if isinstance(parameter, TyperOption) and parameter.is_flag:
            parameter.metavar = ""
        elif isinstance(parameter, TyperArgument):  # whose name says enough
            parameter.display_type_rich = lambda ctx: None  # type: ignore[method-assign]


class Command(TyperCommand):
    def get_help(self, ctx: object) -> str:
        _without_types(self, ctx)
        return super().get_help(ctx)  # type: ignore[arg-type]


class Group(TyperGroup):
    def get_help(self, ctx: object) -> str:
        _without_types(self, ctx)
        return super().get_help(ctx)  # type: ignore[arg-type]
