import yaml

from zerojax.analysis.studies.building import load_study

STUDY = """\
base: tic_tac_toe
config: {run.frames: 4096}
variants:
  few: {search.simulations: 2}
  many: {search.simulations: 8}
seeds: 3
measure: error_rate
confirm: many beats few
"""


def study_file(folder, **changes):
    values = yaml.safe_load(STUDY) | changes
    path = folder / "mine.yaml"
    path.write_text(
        yaml.safe_dump({k: x for k, x in values.items() if x is not None}, sort_keys=False)
    )
    return path


def study_of(folder, *overrides, scale="cpu", **changes):
    return load_study(study_file(folder, **changes), *overrides, scale=scale)


def results_of(study, values):
    """As if each variant's seeds had ended at these values."""
    return {
        run.name: {
            "curves": {
                x.name: [
                    {"iteration": 2, "frames": x.frames, study.measure: values[x.name][run.seed]}
                ]
                for x in run.variants
            }
        }
        for run in study.runs()
    }
