"""The `bench` verb: whole training steps, tuned and plain, on the same batches."""

from dataclasses import replace

from debiaskit.harness import Output, text_table
from debiaskit.harness.training import Contender, Runtime, time_interleaved, training_step
from debiaskit.methods.erm import ERM
from debiaskit.methods.ggd_cr import CurriculumRegularisation
from debiaskit_bmnist._commands import Bench
from debiaskit_bmnist._config import Config
from debiaskit_bmnist._experiment import MnistExperiment

_STEPS = {
    "ggd": Config(method="ggd-cr", bias="1k"),
    "simplenet-7k": Config(model="simplenet-7k"),
}
_RATIOS = {
    "speedup": ("ggd", "plain", "tuned"),
    "speedup_fp32": ("ggd", "plain", "tuned fp32"),
    "speedup_same_allocator": ("ggd", "plain, tuned allocator", "tuned"),
    "simplenet_7k_speedup": ("simplenet-7k", "plain", "tuned"),
    "simplenet_7k_speedup_fp32": ("simplenet-7k", "plain", "tuned fp32"),
    "simplenet_7k_speedup_same_allocator": ("simplenet-7k", "plain, tuned allocator", "tuned"),
}


def bench(asked: Bench) -> Output:
    tuned = Runtime.choose(asked.device, asked.precision)
    plain = Runtime.choose(asked.device, plain=True)
    tuned.activate(asked.threads)

    def contender(config: Config, runtime: Runtime) -> Contender:
        experiment = MnistExperiment(replace(config, batch_size=asked.batch_size), runtime)
        return training_step(experiment, CurriculumRegularisation() if config.bias else ERM())

    times: dict[str, dict[str, float]] = {}
    for name in [asked.only] if asked.only else list(_STEPS):
        contenders = {
            "plain": (unchanged := contender(_STEPS[name], plain)),
            "plain, tuned allocator": unchanged._replace(keeps_memory=True),
            "tuned fp32": contender(_STEPS[name], replace(tuned, precision="fp32")),
            "tuned": contender(_STEPS[name], tuned),
        }
        times[name] = time_interleaved(contenders, asked.rounds)
    ratios = {
        key: times[name][slow] / times[name][fast]
        for key, (name, slow, fast) in _RATIOS.items()
        if name in times
    }
    lines = [["step", "path", "ms", "speedup"]]
    for name, paths in times.items():
        lines += [[name, k, f"{ms:.0f}", f"{paths['plain'] / ms:.1f}x"] for k, ms in paths.items()]

    hardware = tuned.describe()
    parts = [
        f"{hardware['hardware']}, {asked.threads} thread(s), batch {asked.batch_size}; "
        f"plain is fp32, tuned is {tuned.precision}",
        text_table(lines),
    ]
    if "ggd" in times:
        # A difference of a few percent takes many more turns to see than one of tenfold.
        pair = {"ggd": contender(_STEPS["ggd"], tuned), "erm": contender(Config(), tuned)}
        close = times["ggd against erm"] = time_interleaved(pair, 6 * asked.rounds)
        ratios["ggd_over_erm"] = close["ggd"] / close["erm"]
        parts.append(f"A tuned GGD-1k step costs {ratios['ggd_over_erm']:.3f}x a tuned ERM step.")
    details = {"milliseconds": times, "batch_size": asked.batch_size, "environment": hardware}
    return Output("\n\n".join(parts), {k: round(v, 3) for k, v in ratios.items()} | details)
