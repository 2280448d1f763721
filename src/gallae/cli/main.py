"""The entry point. It imports only the command that was asked for, which keeps start-up short."""

import errno
import gc
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from functools import partial
from importlib import import_module
from typing import Any

from gallae.runtime.messages import LANGUAGES, Message, speaking

# Each is a module of this package, with a Typer named ``app``.
COMMANDS = {
    "fill": Message("Learn from a table's labelled rows, and label its blank ones."),
    "app": Message("Do the whole job on a page in the browser."),
    "train": Message("Train and validate a classifier on labelled texts."),
    "predict": Message("Label new texts with a model."),
    "evaluate": Message("Score a model on labelled texts."),
    "info": Message("Describe a saved model."),
    "discover": Message("Group unlabelled texts, and name the groups."),
    "suggest": Message("Pick the unlabelled rows most worth labelling next."),
    "sample": Message("Mark a random sample of the blank rows, to be labelled next."),
    "trend": Message("Report each class's share over time, what changed and what is new."),
    "tune": Message("Search for the best features, weighting and classifier."),
    "audit": Message("Find wrong labels, duplicates and other faults in training data."),
    "agree": Message("Measure how far coders agree, and list the rows in dispute."),
    "compare": Message("Say whether a new model is better than an old one."),
    "vectorize": Message("Write the document-term matrix of texts."),
    "keywords": Message("List the top terms of each document or group."),
    "analyze": Message("Find sentences, tokens, entities and noun phrases."),
    "tagger": Message("Train, evaluate and run sequence taggers."),
    "parse": Message("Parse a sentence into trees."),
    "grammar": Message("Learn a grammar from a treebank, and evaluate it."),
    "serve": Message("Serve a model over HTTP."),
    "warmup": Message("Compile the kernels ahead of time."),
}


def main(arguments: list[str] | None = None) -> None:
    """Run one command. A user's mistake gives one message and exit status 2."""
    if arguments is not None:
        status = _run(arguments)
    else:
        with _stopping_quietly():
            if _is_plain_say(_without_language(sys.argv[1:])[0]):
                gc.disable()  # the process is about to end, and importing makes no garbage
            status = _run(sys.argv[1:])
        gc.freeze()  # spares the exit a pass over all of Numba's objects
    if status:
        sys.exit(status)


@contextmanager
def _stopping_quietly() -> Iterator[None]:
    """Make Ctrl-C and a request to end unwind the stack, so that temporary files are removed."""
    received: list[int] = []

    def stop(number: int, _: Any) -> None:
        received.append(number)
        raise KeyboardInterrupt

    def pass_on(unraisable: Any) -> None:
        # Python drops an exception that is raised in a finalizer or in a callback from C.
        if not (received and isinstance(unraisable.exc_value, KeyboardInterrupt)):
            sys.__unraisablehook__(unraisable)
            return
        from threading import Timer

        # On Windows, ``os.kill`` ends a process outright. Elsewhere, only it wakes the main thread.
        send = signal.raise_signal if sys.platform == "win32" else partial(os.kill, os.getpid())
        again = Timer(0.05, send, [received[-1]])
        again.daemon = True
        again.start()

    sys.unraisablehook = pass_on
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), stop)
    try:
        yield
    except BaseException:
        # An interrupted import of a compiled module fails with an error of another kind.
        if not received:
            raise
    if received:
        sys.exit(128 + received[0])


def _run(arguments: list[str]) -> int:
    import warnings

    from gallae.cli import console
    from gallae.runtime.errors import GallaeError
    from gallae.runtime.reporter import reporting

    console.prepare_streams()
    words, lang = _without_language(arguments)
    reporter = console.TerminalReporter()
    with ExitStack() as stack:
        stack.enter_context(speaking(lang if lang in LANGUAGES else console.system_language()))
        stack.enter_context(reporting(reporter))
        stack.enter_context(warnings.catch_warnings())
        stack.callback(console.asked_language.reset, console.asked_language.set(lang))
        stack.callback(console.clear_progress)
        warnings.showwarning = lambda message, *_, **__: reporter.warn(str(message))
        if sys.stdout.isatty():
            # It must be closed, or Colorama, which Numba starts, would write to it at exit.
            guarded: Any = stack.enter_context(console.GuardedTerminal(sys.stdout))
            stack.enter_context(redirect_stdout(guarded))
        try:
            if lang not in (None, *LANGUAGES):
                raise GallaeError(Message("--lang is {value!r}. Give ko or en.", value=lang))
            status = _dispatch(words)
            sys.stdout.flush()
            return status
        except GallaeError as error:
            cause: Any = error
        except OSError as error:
            if error.filename is None:
                _abandon_output()
            if _is_closed_pipe(error):
                return 1
            cause = _system_error(error)
        console.note(Message("Error: {cause}", cause=cause))
        return 2


def _without_language(words: list[str]) -> tuple[list[str], str | None]:
    """Take out ``--lang``, which every command has, and which help and usage errors obey too."""
    others: list[str] = []
    lang, rest = None, iter(words)
    for word in rest:
        if word == "--lang" or word.startswith("--lang="):
            lang = (word[7:] if "=" in word else next(rest, "")).lower()
        elif word == "--":
            others += [word, *rest]
        elif word == "--say" and (text := next(rest, None)) is not None:
            others += [word, text]
        else:
            others.append(word)
    return others, lang


def _dispatch(words: list[str]) -> int:
    if _is_plain_say(words):
        from gallae.cli.say import say_answer
        from gallae.model.model import load

        say_answer(load(words[1]), words[3], as_json=len(words) > 4)
        return 0
    if words == ["--version"]:
        from gallae import __version__

        print(f"gallae {__version__}")
        return 0
    from gallae.cli import app, console

    # A double click on gallae.exe, or a file dropped on it, would only make a window flash.
    if not COMMANDS.keys() & words[:1] and console.caller_name() == "explorer.exe":
        words = ["app", *words]
    if not words or words[0] in ("-h", "--help"):
        summary = Message("Turn Korean or English text into a validated, explained classifier.")
        app.say_page(
            "gallae", summary, [], [("--version", Message("Print the version."))], COMMANDS
        )
        return 0
    name, *rest = words
    if name not in COMMANDS:
        raise app.misuse("gallae", app.unknown_command(name, list(COMMANDS)))
    module = import_module(f"gallae.cli.{'workbench' if name == 'app' else name}")
    return app.run(module.app, rest, f"gallae {name}", COMMANDS[name])


def _is_plain_say(words: list[str]) -> bool:
    """``predict MODEL --say TEXT`` is answered without the time that Typer takes to start."""
    plain = words[:1] + words[2:3] == ["predict", "--say"] and words[4:] in ([], ["--json"])
    return plain and len(words) >= 4 and not words[1].startswith("-")


def _is_closed_pipe(error: OSError) -> bool:
    """Windows reports a write to a closed pipe as an invalid argument."""
    on_windows = sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename
    return on_windows or isinstance(error, BrokenPipeError)


def _abandon_output() -> None:
    """Drop what standard output can't take, or Python would fail on it again as it exits."""
    try:
        sys.stdout.flush()
    except OSError:
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _system_error(error: OSError) -> str:
    from gallae.files.atomic import system_cause

    if error.errno == errno.ENOSPC and not error.filename:
        return Message(
            "The disk is full where standard output or a temporary file goes. Free some space."
        )
    if error.filename is None:
        return str(error)
    return Message("{file}: {fault}", file=error.filename, fault=system_cause(error))
