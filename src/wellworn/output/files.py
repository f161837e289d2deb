"""Writing pages, tables and pictures where the user asked."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from wellworn.errors import WellwornError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DATABASE_HEADER = b"SQLite format 3\0"
PICTURE_TYPES = (".png", ".svg", ".pdf")


def write_text(path: str | PathLike[str], text: str, encoding: str = "utf-8") -> Path:
    with _writing(path) as file:
        file.write_text(text, encoding=encoding, errors="replace", newline="")
    return file


def write_bytes(path: str | PathLike[str], data: bytes) -> Path:
    with _writing(path) as file:
        file.write_bytes(data)
    return file


def check_picture_path(path: str | PathLike[str]) -> None:
    if not isinstance(path, str | PathLike) or Path(path).suffix.lower() not in PICTURE_TYPES:
        raise WellwornError(f"{path} is no name for a picture. End it in {', '.join(PICTURE_TYPES)}.")


def write_picture(path: str | PathLike[str], figure: "Figure") -> Path:
    check_picture_path(path)
    with _writing(path) as file:
        figure.savefig(file)
    return file


def write_findings(folder: Path, text: str, figures: dict[int, "Figure"]) -> str:
    """Save a reproduction's text, and its figures under the paper's numbers. Returns what to print."""
    pictures = {f"figure-{number}.png": figure for number, figure in figures.items()}
    write_text(folder / "results.md", text + "\n")
    for name, figure in pictures.items():
        write_picture(folder / name, figure)
    return f"{text}\n\nWritten to {folder}: results.md, {', '.join(pictures)}"


@contextmanager
def _writing(path: str | PathLike[str]) -> Iterator[Path]:
    path = Path(path).expanduser()
    try:
        if path.is_file():
            with path.open("rb") as file:
                if file.read(len(DATABASE_HEADER)) == DATABASE_HEADER:
                    raise WellwornError(f"{path} itself holds a library or results. Choose another name.")
        path.parent.mkdir(parents=True, exist_ok=True)
        yield path
    except OSError as error:
        raise WellwornError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
