"""The families that wellworn's defaults were developed on."""

from . import classic, commerce, control, generated
from .industry import FAMILIES as INDUSTRY

GROUPS = {
    "industry": INDUSTRY,
    "trade": commerce.FAMILIES | control.FAMILIES,
    "generated": generated.FAMILIES,
    "classic": classic.FAMILIES,
}
