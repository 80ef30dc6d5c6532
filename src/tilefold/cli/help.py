"""Help pages that show no type beside a flag, since it takes no value."""

from typer.core import TyperCommand, TyperGroup, TyperOption


def _without_types(page: TyperCommand | TyperGroup, ctx: object) -> None:
    for parameter in page.get_params(ctx):  # type: ignore[arg-type]
        if isinstance(parameter, TyperOption) and parameter.is_flag:
            parameter.metavar = ""


class Command(TyperCommand):
    def get_help(self, ctx: object) -> str:
        _without_types(self, ctx)
        return super().get_help(ctx)  # type: ignore[arg-type]


class Group(TyperGroup):
    def get_help(self, ctx: object) -> str:
        _without_types(self, ctx)
        return super().get_help(ctx)  # type: ignore[arg-type]
