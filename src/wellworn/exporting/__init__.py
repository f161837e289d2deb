"""`export`: a policy as an ONNX file, which runs without wellworn."""

from importlib.util import find_spec
from os import PathLike
from pathlib import Path

from wellworn.errors import WellwornError
from wellworn.output.files import write_bytes
from wellworn.policies.policy import Actor


def export(policy: Actor, path: str | PathLike[str]) -> Path:
    """Write `policy`, such as `run.policy` or the result of `abstract`, to a file that ends in `.onnx`.

    The input `observation` is float32, (batch, the observation's numbers). The input `action_mask` may be
    left out, and is bool, (batch, actions). The output `action` is a batch of the env's own actions.
    """
    if not isinstance(path, str | PathLike) or Path(path).suffix.lower() != ".onnx":
        raise WellwornError(f"{path} is no name for an ONNX file. End it in .onnx.")
    if not isinstance(policy, Actor):
        raise WellwornError(
            f"{policy!r:.80} is not a policy of wellworn's. Pass run.policy, library.task(name).policy, "
            "or the result of abstract."
        )
    if find_spec("onnx") is None:
        raise WellwornError("Exporting needs the onnx package. Install wellworn[onnx].")
    from wellworn.exporting.model import model_of

    return write_bytes(path, model_of(policy).SerializeToString())
