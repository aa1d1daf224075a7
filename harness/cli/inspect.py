"""``harness inspect``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from harness.cli.file_options import AcousticScale, AuxColumns, Format, Subsampling
from harness.cli.options import Json


def inspect(
    file: Annotated[Path, Argument(metavar="FILE", help="A lattice, a batch, a capture, or tensors; gzipped or not.")],
    draw: Annotated[Path | None, Option(metavar="OUT.svg", help="Draw a small lattice, or a batch's features.")] = None,
    member: Annotated[int | None, Option(min=0, metavar="N", help="Draw only this FSA or utterance.")] = None,
    vocab_size: Annotated[int | None, Option(min=1, metavar="N", help="Labels from N on are out of range.")] = None,
    subsampling: Subsampling = 4,
    format_: Format = None,
    aux_columns: AuxColumns = None,
    acoustic_scale: AcousticScale = 1.0,
    json: Json = False,
) -> None:
    """Say what a file holds, and point at its bad data. Needs neither torch nor k2, and runs nothing from the file.

    Exits 0 if the data is sound, 1 if some is bad, and 2 if the file cannot be read.

    \b
    Examples:
      harness inspect batch-bdd640fb.pt --draw features.svg
      harness inspect lat.1.gz --acoustic-scale 0.1
    """
    from harness.cli import file_steps as steps
    from harness.cli.inspect_view import show
    from harness.common.errors import BadInput
    from harness.common.formats.document import read_document
    from harness.common.formats.lattice_text import TextOptions
    from harness.common.formats.opening import naming
    from harness.triage.inspect import Limits, drawing, survey

    if draw:
        steps.check_output(draw, file)
    if (draw.suffix.lower() != ".svg") if draw else member is not None:
        raise BadInput("drawings are SVG: pass --draw with a name that ends in .svg")
    with steps.counting(f"reading {file}", "FSAs") as advance:
        document = read_document(file, TextOptions(format_, aux_columns, acoustic_scale))
        with naming(file):
            found = survey(document, Limits(vocab_size, subsampling), advance)
    if draw:
        draw.write_text(drawing.draw(document, member), "utf-8")
        found.notes.append(f"drawn in {draw}")
    show(file, document, found, as_json=json)
    raise typer.Exit(1 if found.problems else 0)
