"""What the papers claim of this data, as pairs of rows. RESULTS.md gives each a verdict."""

from debiaskit.harness import Claim

_ERM = {"method": "erm", "bias": None}
CLAIMS = [
    Claim(
        f"GGD, Table 3: {name} with `se` beats ERM on AddSent, trained on {dataset}",
        "ggd-3",
        {"method": method, "bias": "se", "dataset": dataset},
        _ERM,
        "longer" if (method, dataset) == ("ggd-gs", "original") else None,
    )
    for dataset in ("original", "extra")
    for method, name in (("ggd-gs", "GGD_gs"), ("ggd-cr", "GGD_cr"))
]
