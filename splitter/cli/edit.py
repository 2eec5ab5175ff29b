"""`splitter edit`."""

import click

from splitter.cli.common import echo, progress


@click.command("edit", short_help="Rearrange a plan in the browser.")
@click.argument("plan", required=False, type=click.Path())
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Listen on this port, not on any free one.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def command(plan: str | None, port: int, no_browser: bool) -> None:
    """Open PLAN, by default splitter-plan.toml, in the browser: move definitions, name modules, and see the cost.

    The page writes only the plan file. Ctrl-C ends it.

    \b
    Example:
      splitter edit
    """
    import gc
    import shlex
    import threading
    import webbrowser
    from contextlib import suppress

    from splitter.editor.server import EditorServer

    with progress() as show:
        show("Reading the plan")
        server = EditorServer(plan, port)
    # The facts last as long as the process, and the garbage of each edit must not.
    gc.freeze()
    gc.set_threshold(200_000)
    with server, suppress(KeyboardInterrupt):
        echo(f"Editing {server.editor.path.name} at {server.address}\nCtrl-C ends it.")
        if not no_browser:
            threading.Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
        server.serve_forever()
    with server.lock:
        if server.editor.is_saved:
            echo(f"\nNext:\n  splitter apply {f'{shlex.quote(plan)} ' if plan else ''}--dry-run")
        else:
            echo(f"\nThe last edits were not saved. The plan with them is kept in {server.editor.save_aside()}")
