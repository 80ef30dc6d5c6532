"""Notice a wildcard after --bias, --dark or --flat. Its further matches would pass for frames."""

from tilefold.cli.help import Command

_MASTER_OPTIONS = "--bias", "--dark", "--flat"


def _check_one_file_for_each_master(words: list[str]) -> None:
    """Frames may follow a master only if none came before it. Every option of `stack` that gets here takes a value."""
    has_frames = False
    suspect = None
    remaining = iter(words)
    for word in remaining:
        if word == "--":
            return
        if word.startswith("-"):
            suspect = word if word in _MASTER_OPTIONS and has_frames else None
            if "=" not in word:
                next(remaining, None)
        elif suspect:
            raise ValueError(
                f"{suspect} takes one file, and {word} follows it. Stack several into a master first;"
                " or, if that is a frame, name it beside the others"
            )
        else:
            has_frames = True


class StackCommand(Command):
    def parse_args(self, ctx: object, args: list[str]) -> list[str]:
        _check_one_file_for_each_master(args)
        return super().parse_args(ctx, args)  # type: ignore[arg-type]
