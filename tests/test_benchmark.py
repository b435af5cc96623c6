import json

import pytest

from mmtexttubes.apis.benchmark import comparison
from mmtexttubes.apis.benchmark.jobs import Job
from mmtexttubes.cli.main import main


def test_a_comparison_reports_trained_untrained_and_failed_models_and_resumes(
    scenes, checkpoint, tmp_path, capsys
):
    (tmp_path / "broken.py").write_text("model = dict(")
    command = ["benchmark", f"texttubes_demo={checkpoint}", "texttubes_tiny", str(tmp_path / "broken.py")]
    command += ["--data-root", str(scenes), "--out", str(tmp_path / "out"), "--images", "2", "--json"]
    assert main(command) == 1
    table = json.loads(capsys.readouterr().out)
    trained, untrained, broken = table["rows"]
    assert trained["hmean"] > 0.7 and trained["latency_ms"] > 0 and table["machine"]["torch"]
    assert untrained["network_ms"] > 0 and untrained["images_per_s"] > 0 and untrained["startup_s"] > 0
    assert "latency_ms" not in untrained and "hmean" not in untrained
    assert "broken.py is faulty" in broken["error"]
    assert all(
        (tmp_path / "out" / name).stat().st_size
        for name in ("results.md", "pr_curves.png", "f_against_latency.png")
    )

    command.remove(str(tmp_path / "broken.py"))
    assert main(command) == 0
    assert json.loads(capsys.readouterr().out)["rows"] == [trained, untrained]
    assert main([*command, "--scale", "0.5"]) == 1
    assert "another scale" in capsys.readouterr().err


def test_a_budget_trains_and_scores(scenes, tmp_path, capsys):
    command = ["benchmark", "texttubes_demo", "--data-root", str(scenes), "--out", str(tmp_path), "--json"]
    assert (
        main(
            [
                *command,
                "--minutes",
                "0.05",
                "--images",
                "1",
                "--cfg-options",
                "test_dataloader.dataset.indices=2",
            ]
        )
        == 0
    )
    (run,) = json.loads(capsys.readouterr().out)["rows"][0]["runs"]
    assert run["steps"] > 1 and "hmean" in run and run["checkpoint"].endswith(f"iter_{run['steps']}.pth")


def test_seeds_give_a_mean_and_a_spread_and_names_stay_text(tmp_path, monkeypatch):
    monkeypatch.setattr(comparison, "run_job", lambda job: {"network_ms": 10.0 + 2 * job.seed})
    table = comparison.compare(["a|<b>.py"], tmp_path, 3, Job("", None, "", None, 0, 1.0, 0, 1, 1.0))
    assert table["rows"][0]["network_ms"] == 12 and table["rows"][0]["spread"]["network_ms"] == pytest.approx(
        2
    )
    assert r"| a\|\<b\> | 12.0 ± 2.0 |" in (tmp_path / "results.md").read_text(encoding="utf-8")
