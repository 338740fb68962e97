"""./run benchmark [NAME...] prints each ratio, with both sides measured in this one run."""

import platform
import sys

import torch
from joblib import cpu_count

from benchmarks import bootstrap, classifier, crm, fundus_mask, gan, growth, pipeline
from renata.training.device import best_device, has_fast_bfloat16

BENCHMARKS = {
    "classifier": classifier.against_a_plain_loop,
    "ad": classifier.ad_against_baseline,
    "crm": crm.against_scikit_learn,
    "gan": gan.against_grouped_convolutions,
    "ita": fundus_mask.against_every_pixel,
    "bootstrap": bootstrap.against_fairlearn,
    "growth": growth.ten_times_the_images,
    "jobs": pipeline.two_jobs_against_dvc,
    "idle": pipeline.with_nothing_stale,
}


def main() -> None:
    names = sys.argv[1:] or list(BENCHMARKS)
    if not BENCHMARKS.keys() >= set(names):
        sys.exit(f"usage: ./run benchmark [NAME...], of {', '.join(BENCHMARKS)}")
    device = best_device()
    gpu = torch.cuda.get_device_name() if device.type == "cuda" else "no GPU"
    precision = "with" if has_fast_bfloat16(device) else "without"
    print(f"{cpu_count()} {platform.machine()} cores, {gpu}, {precision} bfloat16", end=", ")
    print(f"torch {torch.__version__}", flush=True)
    for name in names:
        for result in BENCHMARKS[name]():
            print(result, flush=True)


if __name__ == "__main__":
    main()
