import io

from trifactor.runs.experiments.experience_reset import all_models, paper
from trifactor.runs.experiments.findings import Settings


def test_every_band_holds_and_the_departures_from_the_paper_are_shown():
    findings = paper.run(Settings(size="quick", seeds=10, workers=1))
    failed = [claim.claim for claim in findings.claims if claim.holds is False]
    assert failed == [claim.claim for claim in findings.claims if claim.claim.startswith("Paper:")]
    assert len(failed) == len(findings.figures) == 4
    findings.figures["figure_3_strategies"][0].savefig(io.BytesIO())


def test_models_meet_on_one_task():
    models = {name: all_models.MODELS[name] for name in ("Standard TD", "Reset")}
    findings = all_models.run(Settings(workers=1), models)
    standard, reset = (claim.measured for claim in findings.claims)
    assert standard < 0.55 < reset
    assert "1,000 search trials" in findings.figures["all_models"][1]
