"""The entry point. It imports only the command that was asked for, which keeps start-up short."""

import gc
import io
import os
import sys
import warnings
from importlib import import_module
from typing import Annotated, NoReturn

from gallae import __version__
from gallae.cli.console import TerminalReporter, note
from gallae.runtime.errors import GallaeError, GallaeWarning
from gallae.runtime.reporter import reporting

# Each is a module of this package, with a Typer named ``app``.
COMMANDS = {
    "train": "Train and validate a classifier on labelled texts.",
    "predict": "Label new texts with a model.",
    "evaluate": "Score a model on labelled texts.",
    "info": "Describe a saved model.",
    "tune": "Search for the best features, weighting and classifier.",
    "audit": "Find wrong labels, duplicates and other faults in training data.",
    "compare": "Say whether a new model is better than an old one.",
    "vectorize": "Write the document-term matrix of texts.",
    "keywords": "List the top terms of each document or group.",
    "analyze": "Find sentences, tokens, entities and noun phrases.",
    "tagger": "Train, evaluate and run sequence taggers.",
    "parse": "Parse a sentence into trees.",
    "grammar": "Learn a grammar from a treebank, and evaluate it.",
    "serve": "Serve a model over HTTP.",
    "warmup": "Compile the kernels ahead of time.",
}


def _overview(words: list[str]) -> None:
    """The program as ``gallae --help`` shows it: every command's name, and none of their code."""
    import typer

    from gallae.cli.app import new_app

    app = new_app()

    @app.callback(invoke_without_command=True)
    def root(
        context: typer.Context,
        version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
    ) -> None:
        """Turn labelled Korean or English text into a validated, explained classifier."""
        print(f"gallae {__version__}" if version else context.get_help())

    for name, summary in COMMANDS.items():
        app.command(name, help=summary)(lambda: None)
    app(words, prog_name="gallae")


def _is_plain_say(words: list[str]) -> bool:
    plain = words[:1] + words[2:3] == ["predict", "--say"] and words[4:] in ([], ["--json"])
    return plain and len(words) >= 4 and not words[1].startswith("-")


def _say(words: list[str]) -> None:
    """``predict MODEL --say TEXT``, without the fifth of a second that Typer takes to start."""
    from gallae.cli.say import say_answer
    from gallae.model.storage import load

    say_answer(load(words[1]), words[3], as_json=len(words) > 4)


def _fail(message: str) -> NoReturn:
    note(f"Error: {message}")
    sys.exit(2)


def main(arguments: list[str] | None = None) -> None:
    """Run one command. A user's mistake gives one message and exit status 2."""
    words = sys.argv[1:] if arguments is None else arguments
    for stream in (sys.stdout, sys.stderr):
        # A Windows pipe would otherwise use a code page that may have no Hangul.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    with warnings.catch_warnings(), reporting(TerminalReporter()):
        warnings.simplefilter("default", GallaeWarning)
        warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}")
        try:
            if _is_plain_say(words):
                if arguments is None:
                    gc.disable()  # the process is about to end, and importing makes no garbage
                _say(words)
            elif words and words[0] in COMMANDS:
                app = import_module(f"gallae.cli.{words[0]}").app
                app(words[1:], prog_name=f"gallae {words[0]}")
            else:
                _overview(words)
        except GallaeError as error:
            _fail(str(error))
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(1)
        except OSError as error:
            _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
        finally:
            if arguments is None:
                gc.freeze()  # spares the exit a pass over all of Numba's objects
