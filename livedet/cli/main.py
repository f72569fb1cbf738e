"""The commands, and how their errors end."""

import os
import signal
import sys

import click

from livedet import __version__
from livedet.cli import categories, demo, evaluate, modes, run, teach, train
from livedet.cli.messages import FAILED, SIGNALLED, say
from livedet.cli.signals import ending_signals
from livedet.errors import describe_error


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="livedet")
def livedet() -> None:
    """Detect, outline and track hands, or an object of your own, in real time on a CPU.

    \b
    Example:
      livedet run clip.mp4 -o annotated.mp4 --export results.jsonl
    """


for module in (demo, run, train, teach, evaluate, modes, categories):
    livedet.add_command(module.command)


def main() -> None:
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # its idle threads would spin
    for ending in ending_signals():
        signal.signal(ending, lambda number, _: sys.exit(SIGNALLED + number))
    try:
        sys.exit(livedet(prog_name="livedet", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        say(error.format_message())
        sys.exit(error.exit_code)
    except click.Abort:
        sys.exit(SIGNALLED + signal.SIGINT)
    except (ValueError, OSError, ImportError, MemoryError) as error:
        say(describe_error(error))
        sys.exit(FAILED)
