"""The manual, held to the code."""

import re
import runpy
import shlex
import shutil
from dataclasses import fields
from pathlib import Path

import pytest
import typer

from ftea_ros.adaptation.recipes import RECIPES
from ftea_ros.cli import app
from ftea_ros.ros.settings import Settings
from ftea_ros.sources.cameras import PRESETS

ROOT = Path(__file__).parents[2]
PAGES = {str(path.relative_to(ROOT)): path.read_text() for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"))}
COMMANDS = typer.main.get_command(app).commands
QUICK = {"synth": "--count 2 --size 160 120 --workers 1", "train": "--steps 1 --batch 2"}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.DOTALL)


def commands(page):
    """The arguments of each ftea command on the page. torchrun has a test of its own."""
    text = "".join(blocks(page, "sh")).replace("\\\n", "").replace("$small", "--size 320 240")
    return [
        shlex.split(line, comments=True) for line in re.findall(r"^(?:ftea|torchrun .* -m ftea_ros) (.*)", text, re.M)
    ]


@pytest.mark.parametrize("page", ["docs/evaluation.md", "docs/training.md"])
def test_a_pages_commands_run_in_order(ftea, page, folder, bag, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, source in (("cell", bag), ("other_scenes", folder), ("my_labelled_frames", folder)):
        shutil.copytree(source, name)
    Path("ftea_ros").symlink_to(ROOT / "ftea_ros")
    outcomes = [ftea(*words, *QUICK.get(words[0], "").split()) for words in commands(page)]
    assert outcomes and [output for status, output in outcomes if status] == []


@pytest.mark.parametrize("page", PAGES)
def test_every_command_parses_and_every_link_leads_somewhere(page):
    for name, *arguments in commands(page):
        COMMANDS[name].make_context(name, arguments)
    for name, rest in re.findall(r"`ftea (\w+)([^`]*)`", PAGES[page]):
        assert set(re.findall(r"--[a-z-]+", rest)) <= {flag for each in COMMANDS[name].params for flag in each.opts}
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        titles = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles], path


def test_launch_lines_use_arguments_that_exist():
    launches = "".join(path.read_text() for path in ROOT.glob("launch/*.py"))
    known = {*re.findall(r'"(\w+)"', launches), *(each.name for each in fields(Settings))}
    lines = [line for text in PAGES.values() for line in re.findall(r"ros2 launch ftea_ros (\S+)([^`\n]*)", text)]
    assert len(lines) > 3
    for file, arguments in lines:
        assert (ROOT / "launch" / file).exists() and set(re.findall(r"(\w+):=", arguments)) <= known


@pytest.mark.parametrize(("page", "names"), [("cameras", PRESETS), ("adaptation", RECIPES), ("offline", COMMANDS)])
def test_a_reference_table_lists_all_that_the_code_has(page, names):
    rows = "".join(line for line in PAGES[f"docs/{page}.md"].splitlines() if line.startswith("|"))
    assert [name for name in names if not re.search(rf"`(ftea )?{name}[` ]", rows)] == []


def test_the_api_runs_as_shown(frame):
    names = {"rgb": frame.rgb, "depth": frame.millimetres(), **vars(frame.intrinsics)}
    exec(blocks("docs/offline.md", "python")[0], names)
    assert names["result"].instances and names["status"].steps == 1


def test_the_example_finds_its_two_boxes(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["own_arrays.py"])
    runpy.run_path(ROOT / "examples/own_arrays.py")
    assert sorted(re.findall(r"([\d.]+) m away", capsys.readouterr().out)) == ["0.72", "0.75"]
