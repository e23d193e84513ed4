import json
import shutil

import numpy as np
import pytest

from ftea_ros.evaluation.drift import drift_scores
from ftea_ros.evaluation.steadiness import steadiness


def figures(out):
    """Each source's rows without their timings."""
    sources = json.loads((out / "metrics.json").read_text())["sources"]
    return [
        [
            {k: v for k, v in row.items() if not k.endswith("_ms") and k != "frame"}
            for rows in s["frames"].values()
            for row in rows
        ]
        for s in sources
    ]


def test_the_figures_are_the_same_alone_in_processes_and_on_a_cluster_and_a_bad_bag_loses_no_other(
    ftea, folder, bag, tmp_path
):
    from distributed import LocalCluster

    (broken := tmp_path / "broken.mcap").write_text("nothing")
    with LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", scheduler_port=0, dashboard_address="127.0.0.1:0"
    ) as cluster:
        ways = {
            "alone": ("--workers", 1),
            "processes": ("--workers", 2),
            "cluster": ("--cluster", cluster.scheduler_address),
        }
        for name, options in ways.items():
            status, output = ftea("eval", bag, broken, folder, "--out", tmp_path / name, *options)
            assert status == 1 and "broken.mcap holds no message" in output
    from_bag, nothing, from_folder = figures(tmp_path / "alone")
    assert from_bag == from_folder and len(from_bag) == 6 and from_bag[0]["scores"] and not nothing
    assert figures(tmp_path / "processes") == figures(tmp_path / "cluster") == figures(tmp_path / "alone")


def test_fail_under_sets_the_exit_status_and_is_never_passed_without_labels(ftea, folder, tmp_path):
    def status(least):
        return ftea("eval", folder, "--out", tmp_path, "--overwrite", "--adapt", "off", "--fail-under", least)[0]

    assert (status(50), status(99.9)) == (0, 1)
    shutil.rmtree(folder / "annotation")
    assert status(0) == 1


def test_a_generated_drift_is_scored_by_the_protocol(ftea, tmp_path):
    assert ftea("synth", "--out", tmp_path, "--drift", "sparse_depth", "--count", 21, "--size", 320, 240)[0] == 0
    assert ftea("eval", tmp_path / "sparse_depth", "--out", tmp_path, "--adapt", "stats,head=false")[0] == 0
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    ((rows,), (summary,)) = (metrics["sources"][0][key].values() for key in ("frames", "summary"))
    assert summary["overall"] == pytest.approx(summary["overlap_f"] - 2 * summary["drop"])
    assert rows[10]["adaptation"]["shift"] > rows[0]["adaptation"]["shift"]
    assert len(metrics["model"]["weights"]) == 64 and metrics["recipes"]["stats,head=false"]["head"] is False


def test_drop_is_frames_1_to_20_less_frames_180_to_220():
    assert drift_scores(np.arange(1.0, 402)) == pytest.approx({"drop": 10.5 - 200, "overall": 201 + 379})


def test_steadiness_tells_a_renamed_mask_from_a_lost_one():
    before = np.repeat([[1, 2, 0]], 4, 0).repeat(4, 1).astype(np.uint16)
    assert steadiness(before, before) == {"masks": 100, "ids": 100}
    assert steadiness(before, before * np.uint16(30000) // 2 % 29999) == {"masks": 100, "ids": 0}
    assert steadiness(before, before * (before == 1)) == pytest.approx({"masks": 200 / 3, "ids": 50})
    assert steadiness(0 * before, before) == {}


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs the browser chromium")
def test_the_report_works_offline_in_a_browser_and_names_stay_text(ftea, folder, tmp_path):
    from playwright.sync_api import sync_playwright

    name = "<img src=x onerror=document.title=1>"
    assert ftea("eval", folder.rename(tmp_path / name), "--out", tmp_path)[0] == 0
    with sync_playwright() as driver, driver.chromium.launch(executable_path=shutil.which("chromium")) as browser:
        page, fetched = browser.new_page(offline=True), []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        assert page.inner_text("body").startswith("continual scores") and name in page.inner_text("body")
        assert page.title() == "ftea eval" and len([url for url in fetched if not url.startswith("data:")]) == 1
        assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [480] * 9
        page.locator("input").first.fill("20")
        assert "20%" in page.locator(".over").first.evaluate("image => getComputedStyle(image).clipPath")
