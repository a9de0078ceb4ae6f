"""The ``sigkit`` command. It launches notebooks and servers, and holds no analysis."""

import inspect
import signal
import sys
from collections.abc import Callable
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer

from sigkit.errors import InputError, StageError, and_more, listed
from sigkit.launch import tune_interpreter
from sigkit.launch.batch import parameters
from sigkit.launch.batch.parameters import Parameter, flag

Out = Annotated[Path, typer.Option(help="The folder for the results.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier sigkit results in that folder.")]
Example = Annotated[bool, typer.Option("--example", help="Use the bundled 21 breast genomes as the input.")]
Port = Annotated[int | None, typer.Option(min=0, max=65535, help="The port to listen on. By default, a free one.")]
NoBrowser = Annotated[bool, typer.Option("--no-browser", help="Do not open a browser.")]

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"sigkit {version('sigkit-mutsig')}")
        raise typer.Exit


@app.callback()
def _sigkit(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Mutational signatures in tumour DNA."""


def _warn(message: str) -> None:
    print(f"sigkit: {message}", file=sys.stderr)


def _command_line_form(name: str, option: Parameter) -> inspect.Parameter:
    """A notebook parameter as typer takes it: words, or None when it is not given."""
    shown = ",".join(map(str, option.default)) if option.many else option.default
    help_text = option.help + (f" [default: {shown}]" if shown or name == "seed" else "")
    annotation: Any
    if name in parameters.SOURCES:
        annotation = Annotated[list[str] | None, typer.Argument(help=help_text, show_default=False)]
    elif option.kind is bool:
        annotation = Annotated[bool | None, typer.Option(help=help_text, show_default=False)]
    else:
        metavar = {str: "TEXT", int: "N", float: "X", dict: "KEY=VALUE"}[option.kind]
        if option.name in parameters.FILES:
            metavar = "PATH"
        if option.many:
            metavar += "..."
        annotation = Annotated[list[str] | None, typer.Option(help=help_text, metavar=metavar)]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _add_command(name: str, help_text: str, options: dict[str, Parameter], action: Callable[..., None]) -> None:
    """Register ``action(values, ...)`` with its own options and those of the notebooks."""
    own = [p.replace(kind=p.KEYWORD_ONLY) for p in list(inspect.signature(action).parameters.values())[1:]]
    if options.keys().isdisjoint(parameters.SOURCES):
        own = [parameter for parameter in own if parameter.name != "example"]

    def command(**given: Any) -> None:
        words = {key: given.pop(key) for key in options}
        for key, value in words.items():
            if isinstance(value, list) and len(set(value)) > 1 and not (options[key].many or options[key].kind is dict):
                _warn(f"{flag(key)} takes one value, so only the last, {value[-1]}, is used.")
        values = {
            key: value if isinstance(value, bool) else options[key].parse(value)
            for key, value in words.items()
            if value not in (None, [])
        }
        has_source = any(values.get(source) for source in parameters.SOURCES) or given.get("cohorts") is not None
        if "example" in given and given["example"] == has_source:
            raise InputError("Name the input files, or give --example" + (", not both." if has_source else "."))
        try:
            action(values, **given)
        except KeyboardInterrupt as interruption:
            print(f"\nsigkit: interrupted. {str(interruption) or 'Earlier results are unchanged.'}", file=sys.stderr)
            raise

    forms = [_command_line_form(key, option) for key, option in options.items()]
    command.__signature__ = inspect.Signature(own + forms)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in own + forms}
    app.command(name, help=help_text)(command)


def _run(
    values: dict[str, Any],
    out: Out = Path("sigkit-results"),
    overwrite: Overwrite = False,
    example: Example = False,
    cohorts: Annotated[Path | None, typer.Option(help="A sheet with a row for each cohort to run.")] = None,
    extract: Annotated[bool, typer.Option(help="Look for signatures de novo, as well as refitting.")] = True,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be done with each file.")] = False,
) -> None:
    if dry_run:
        _show_plan(values)
        return
    from sigkit.launch.batch import execution

    stages = tuple(stage for stage in parameters.RUN_STAGES if extract or stage != "extract")
    options = parameters.run_options()
    if unused := [flag(name) for name in values if set(options[name].stages).isdisjoint(stages)]:
        _warn(f"{', '.join(unused)} will not be used, as --no-extract skips the extraction.")
    if cohorts is not None:
        from sigkit.launch.batch.cohorts import run_batch

        index, failed = run_batch(cohorts, values, out.expanduser().absolute(), overwrite, stages)
        print(index)
        if failed:
            raise StageError(f"Cohort {listed(failed)} failed; the index page says why.")
        return
    inputs = values.get("inputs", ["21 breast cancer genomes"])
    title = ", ".join([and_more(Path(inputs[0]).name, len(inputs)), *values.get("select", ())])
    with execution.kernel() as manager:
        from sigkit.launch.batch.runs import run_cohort

        print(run_cohort(values, out.expanduser().absolute(), overwrite, manager, stages, title))


def _show_plan(values: dict[str, Any]) -> None:
    """Print the plan for reading variant files as TSV, and fail if a real run would."""
    from sigkit import storage
    from sigkit.catalogue.small_variants.reading import plan_for
    from sigkit.files.variants.survey import COPY_NUMBER, REARRANGEMENTS

    if not values.get("inputs"):
        raise InputError("--dry-run needs the variant files of one cohort.")
    plan = plan_for(values["inputs"], **values)
    print(storage.tsv_text(plan.table().set_index("file")), end="")
    reads_structure_alone = plan.has_only_structure and plan.columns(COPY_NUMBER, REARRANGEMENTS)
    if plan.problems and not reads_structure_alone:
        raise InputError(parameters.in_command_words("\n".join(plan.problems)))


def _stage_action(stage: str) -> Callable[..., None]:
    def action(values: dict[str, Any], out: Out, overwrite: Overwrite = False, example: Example = False) -> None:
        from sigkit.launch.batch import execution

        with execution.kernel() as manager:
            from sigkit.launch.batch.runs import run_stage

            print(run_stage(stage, values, out.expanduser().absolute(), overwrite, manager))

    return action


_add_command("run", "Go from variant files or a count matrix to one report.", parameters.run_options(), _run)
for _stage in parameters.STAGES:
    _add_command(_stage, parameters.summary(_stage), parameters.stage_options(_stage), _stage_action(_stage))


def _require(server: str) -> None:
    if find_spec(server) is None:
        raise InputError(f"This needs {server}, which 'make demo' leaves out. Run 'make install' in the clone.")


@app.command()
def dashboard(
    folder: Annotated[Path | None, typer.Argument(help="Results to open. By default, the bundled example.")] = None,
    genome: Annotated[Path | None, typer.Option(help="The FASTA for variant files that visitors upload.")] = None,
    notebooks: Annotated[Path | None, typer.Option(help="A folder for your own copies of the pages.")] = None,
    port: Port = None,
    no_browser: NoBrowser = False,
) -> None:
    """Serve the three dashboards on this machine, and print their link."""
    _require("voila")
    from sigkit.launch.server.start import serve

    serve(folder, port, not no_browser, genome, notebooks)


@app.command()
def lab(
    folder: Annotated[Path, typer.Argument(help="Where your copies live.")] = Path("sigkit-notebooks"),
    port: Port = None,
    no_browser: NoBrowser = False,
) -> None:
    """Copy the notebooks to a folder, and open JupyterLab there."""
    _require("jupyterlab")
    from sigkit.launch.lab import copy_notebooks, open_lab

    copy_notebooks(folder)
    raise typer.Exit(open_lab(folder, port, not no_browser))


def main() -> None:
    """Run the command, turning every expected failure into one line and a non-zero exit."""
    tune_interpreter()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app()
    except (InputError, StageError, OSError) as error:
        sys.exit(f"sigkit: {error}")
