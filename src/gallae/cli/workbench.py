"""``gallae app``."""

import os
import sys
import webbrowser
from threading import Thread
from typing import Annotated

from typer import Argument, Option

from gallae.cli.app import Threads, new_app
from gallae.cli.console import asked_language, note, say
from gallae.files.atomic import as_path
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message, language
from gallae.runtime.threads import limit_threads

app = new_app()


@app.command()
def workbench(
    data: Annotated[
        list[str] | None,
        Argument(metavar="[DATA]...", help=Message("Files of texts, or a project.")),
    ] = None,
    port: Annotated[
        int | None,
        Option(
            min=0,
            max=65535,
            metavar="N",
            help=Message(
                "The port. Default: the last or a free one. With --share, the coders' (8765)."
            ),
        ),
    ] = None,
    no_browser: Annotated[
        bool, Option("--no-browser", help=Message("Only print the address."))
    ] = False,
    projects: Annotated[
        str, Option(metavar="FOLDER", help=Message("Where projects are kept."))
    ] = "~/gallae-projects",
    share: Annotated[
        bool, Option("--share", help=Message("Also let invited people label, over the network."))
    ] = False,
    host: Annotated[
        str | None,
        Option(metavar="NAME", help=Message("The name or address under which they reach gallae.")),
    ] = None,
    cert: Annotated[
        str | None, Option(metavar="FILE", help=Message("A certificate for that name, as PEM."))
    ] = None,
    key: Annotated[str | None, Option(metavar="FILE", help=Message("Its private key."))] = None,
    behind_proxy: Annotated[
        bool, Option("--behind-proxy", help=Message("Listen on loopback, for a proxy with HTTPS."))
    ] = False,
    insecure: Annotated[
        bool, Option("--insecure", help=Message("Send texts and links unencrypted."))
    ] = False,
    threads: Threads = None,
) -> None:
    from gallae.app.instance import hand_over, turn_to_start
    from gallae.app.team.sharing import Sharing

    folder, files = as_path(projects), list(map(as_path, data or ()))
    sharing = None
    if share:
        certificate, private_key = (as_path(each) if each else None for each in (cert, key))
        sharing, port = Sharing(host, port, certificate, private_key, behind_proxy, insecure), None
    elif host or cert or key or behind_proxy or insecure:
        raise GallaeValueError(
            Message("--host, --cert, --key, --behind-proxy and --insecure are for --share. Add it.")
        )

    def opened(address: str) -> None:
        turn.close()
        note(Message("The workbench is at this address. Keep this window open; Ctrl-C stops it."))
        say(address)
        sys.stdout.flush()
        if not no_browser:
            # A browser that runs in the terminal would keep the page from being served.
            Thread(target=webbrowser.open, args=[address], daemon=True).start()
            from gallae.jobs.warming import warm_in_background

            # The kernels compile while the user is choosing a file.
            warm_in_background()

    # Unless a language was asked for, the page follows the browser's.
    lang = language() if asked_language.get() or os.getenv("GALLAE_LANG") else None
    with limit_threads(threads), turn_to_start() as turn:
        running = None if no_browser or share or port is not None else hand_over(folder, files)
        if running is None:
            from gallae.app.serving import run_workbench

            return run_workbench(folder, files, port, lang, opened, sharing)
    note(Message("The workbench is running already, at this address."))
    say(running)
    webbrowser.open(running)
