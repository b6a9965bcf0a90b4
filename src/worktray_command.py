"""Starts the `worktray` command. It is outside the package, so that it runs before the package is imported."""

import gc


def main() -> int:
    gc.disable()  # importing makes almost no garbage, and looking for some would be a tenth of a short command's time
    from worktray import cli

    gc.freeze()
    gc.enable()
    return cli.main()
