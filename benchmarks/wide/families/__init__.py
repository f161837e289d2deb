"""The families that wellworn's defaults were developed on."""

from . import classic, commerce, control, generated, industry, services

GROUPS = {
    "industry": industry.FAMILIES | services.FAMILIES,
    "trade": commerce.FAMILIES | control.FAMILIES,
    "generated": generated.FAMILIES,
    "classic": classic.FAMILIES,
}
