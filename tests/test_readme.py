import subprocess
import sys

from tests.documents import ROOT, blocks, run_blocks


def test_the_examples_run(tmp_path):
    chosen = [
        (language, code)
        for language, code in blocks("README.md")
        if language == "python" or (language == "sh" and code.startswith("tagindex"))
    ]
    assert {language for language, _ in chosen} == {"python", "sh"}
    assert any(run_blocks(chosen, tmp_path))


def test_the_demo_gives_sensible_answers(tmp_path):
    demo = [sys.executable, ROOT / "examples" / "demo.py"]
    shown = subprocess.run(demo, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    answers = dict(part.split("\n", 1) for part in shown.split(">>> ")[1:])
    [prediction] = (answer for call, answer in answers.items() if "charged twice" in call)
    assert prediction.split()[0] == "billing"
    assert "made up" in shown
    assert not any(tmp_path.iterdir())
