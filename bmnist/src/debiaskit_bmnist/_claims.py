"""What the papers claim of this data, as pairs of rows. RESULTS.md gives each a verdict."""

from debiaskit.harness import Claim, method_label

_ERM = {"method": "erm", "bias": None}
_FORMS = ("ggd-gs", "ggd-cr")
_CHI2_BASELINES = ("rubi", "rebias", "end", "di", "lff", "dfa")


def _ggd(number: int, method: str, rho: float, bias: str = "1k") -> Claim:
    text = f"GGD, Table {number}: {method_label(method)} with `{bias}` beats ERM at ρ = {rho}"
    row = {"method": method, "bias": bias, "rho": rho, "dataset": "biased-mnist"}
    row["model"] = "simplenet-7k" if number == 7 else "resnet18"
    has_printed = number == 1 and (bias == "1k" or rho == 0.999)
    return Claim(text, f"ggd-{number}", row, _ERM, "ggd-printed" if has_printed else None)


def _chi2(number: int, text: str, method: str, against: str, rho: float) -> Claim:
    row = {"method": method, "rho": rho, "dataset": "biased-mnist"}
    text = f"χ², Table {number}: {text} at ρ = {rho}"
    return Claim(text, f"chi2-{number}", row, {"method": against}, "chi2-small")


CLAIMS = [
    *(_ggd(1, method, rho) for rho in (0.99, 0.995, 0.999) for method in _FORMS),
    *(_ggd(1, "ggd-cr", 0.999, bias) for bias in ("bg", "se")),
    Claim(
        "GGD, Table 1: GGD_cr beats RUBi at ρ = 0.999",
        "ggd-1",
        {"method": "ggd-cr", "bias": "1k", "rho": 0.999, "model": "resnet18"},
        {"method": "rubi"},
        "ggd-printed",
    ),
    Claim(
        "GGD, Table 2: annealing λ beats a constant 0.95",
        "ggd-2",
        {"label": "annealed (GGD_cr)"},
        {"label": "λ = 0.95"},
    ),
    *(_ggd(7, method, 0.999) for method in _FORMS),
    _chi2(1, "sampling by the χ-pattern beats ERM", "chi-pattern", "erm", 0.995),
    _chi2(1, "sampling by the χ-pattern beats step-wise", "chi-pattern", "step-wise", 0.995),
    _chi2(2, "χ² beats ERM", "chi2", "erm", 0.995),
    *(
        _chi2(2, f"χ² beats {method_label(method)}", "chi2", method, 0.995)
        for method in _CHI2_BASELINES
    ),
    *(
        _chi2(2, f"the baseline {method_label(method)} beats ERM", method, "erm", 0.995)
        for method in _CHI2_BASELINES
    ),
    Claim(
        "χ², Table 4: the χ-pattern mines better than the loss",
        "chi2-4",
        {"key": "chi-pattern", "dataset": "biased-mnist"},
        {"key": "loss"},
    ),
]
