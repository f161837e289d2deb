"""The families that wellworn's defaults were developed on."""

from . import classic, commerce, control, generated

GROUPS = {
    "trade": commerce.FAMILIES | control.FAMILIES,
    "generated": generated.FAMILIES,
    "classic": classic.FAMILIES,
}
