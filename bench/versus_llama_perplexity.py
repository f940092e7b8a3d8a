#!/usr/bin/env python3
"""Holds the agreement and KL divergence of `infermeter bench` against llama-perplexity's.

llama-server and llama-perplexity must be on PATH. It exits with 1 if an agreement differs by more
than 3 points, or if the two programs put the models in a different order.
"""

import argparse
import json
import pathlib
import re
import sys
import tempfile
from typing import NamedTuple

from versus_llama_bench import output_of

TEXT_SOURCE = pathlib.Path(__file__).resolve().parents[1] / "src/client/prediction_text.c"
TOLERANCE_POINTS = 3
# llama-perplexity scores only the second half of its context. Together these score the tokens from
# 16 to 255, each after all the text before it, as the bench does.
CONTEXTS = (32, 64, 128, 256)
# Flash attention is slow on a CPU. Both programs get the same settings.
SETTINGS = ("-t", 1, "-fa", "off")


class Quality(NamedTuple):
    agreement_pct: float
    kl_divergence: float


def built_in_texts() -> list[str]:
    source = TEXT_SOURCE.read_text().partition("PREDICTION_TEXTS")[2]
    texts = ("".join(re.findall(r'"(.*)"', lines)) for lines in source.split("\n\n"))
    return [text for text in texts if text]


def ours(options: argparse.Namespace, scratch: pathlib.Path) -> list[Quality]:
    def bench(model: str, folder: pathlib.Path, *role: object) -> dict[str, float]:
        tests = ["--only", "agreement", "--idle", 0, *role]
        output_of(options.infermeter, "bench", "-o", folder, *tests, model, "--", *SETTINGS)
        quality: dict[str, float] = json.loads((folder / "summary.json").read_text())["quality"]
        print(f"{model}: {json.dumps(quality)}", flush=True)
        return quality

    bench(options.reference, scratch / "reference", "--as-reference")
    found = (
        bench(model, scratch / str(number), "--reference", scratch / "reference")
        for number, model in enumerate(options.models)
    )
    return [Quality(each["top_token_agreement_pct"], each["kl_divergence"]) for each in found]


def score_context(
    options: argparse.Namespace, scratch: pathlib.Path, text: str, context: int
) -> list[Quality]:
    # It wants two contexts of text, however few it reads.
    (scratch / "text").write_text(" ".join([text] * 3))
    chunk = ["-f", scratch / "text", "-c", context, "-b", context, "--chunks", 1]
    common = [*chunk, *SETTINGS, "--no-warmup", "--kl-divergence-base", scratch / "logits"]
    output_of("llama-perplexity", "-m", options.reference, *common)

    qualities = []
    for model in options.models:
        table = output_of("llama-perplexity", "-m", model, *common, "--kl-divergence")
        row = next(line for line in table.splitlines() if line.count("±") == 5)
        _, _, kl_divergence, _, agreement_pct = re.findall(r"(\S+)\s+±", row)
        qualities.append(Quality(float(agreement_pct), float(kl_divergence)))
    return qualities


def theirs(options: argparse.Namespace, scratch: pathlib.Path) -> list[Quality]:
    chunks = [(text, context) for text in built_in_texts() for context in CONTEXTS]
    by_context = [score_context(options, scratch, *chunk) for chunk in chunks]
    tokens = [context // 2 - 1 for _, context in chunks]

    def mean(values: tuple[float, ...]) -> float:
        return sum(value * count for value, count in zip(values, tokens)) / sum(tokens)

    return [Quality(*map(mean, zip(*of_model))) for of_model in zip(*by_context)]


def orders(qualities: list[Quality]) -> list[list[int]]:
    return [sorted(range(len(values)), key=values.__getitem__) for values in zip(*qualities)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", help="a GGUF file")
    parser.add_argument("models", nargs="+", help="its quantizations")
    parser.add_argument("--infermeter", default="build/infermeter")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        our_all, their_all = (measure(options, pathlib.Path(scratch)) for measure in (ours, theirs))

    misses = int(orders(our_all) != orders(their_all))
    print("The orders differ." if misses else "The orders are the same.")
    for model, our, their in zip(options.models, our_all, their_all):
        misses += abs(our.agreement_pct - their.agreement_pct) > TOLERANCE_POINTS
        print(
            f"{model}: agreement {our.agreement_pct:.1f}% against {their.agreement_pct:.1f}%, "
            f"KL divergence {our.kl_divergence:.4f} against {their.kl_divergence:.4f}"
        )
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
