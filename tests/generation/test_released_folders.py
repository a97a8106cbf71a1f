"""A corpus and models that an earlier release stored."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import evalkit

RELEASED = Path(__file__).parent / "released" / "5e903e4"


@pytest.mark.filterwarnings("ignore::evalkit.EvalkitWarning")
def test_they_write_what_they_wrote(tmp_path):
    folder = shutil.copytree(RELEASED, tmp_path / "stored")
    before = pd.read_csv(folder / "outputs.csv", dtype=str, keep_default_na=False)

    now = evalkit.generate(folder / "corpus", [str(folder / "aarsynth"), str(folder / "rnet"), "ir-response"], raw=True)

    columns = ["item", "system", "output", "snippets"]
    assert sorted(now[columns].fillna("").to_numpy().tolist()) == sorted(before[columns].to_numpy().tolist())
    assert before.groupby("system")["output"].nunique().min() > 1


@pytest.mark.filterwarnings("ignore::evalkit.EvalkitWarning")
def test_product_review_models_give_the_likelihoods_that_they_gave(tmp_path):
    folder = shutil.copytree(RELEASED, tmp_path / "stored")
    before = pd.read_csv(folder / "product-outputs.csv").set_index(["system", "item"]).sort_index()
    systems = before.index.unique("system")

    written = evalkit.generate(folder / "product-corpus", [str(folder / system) for system in systems])

    now = written.set_index(["system", "item"]).sort_index()
    assert len(systems) == 6
    assert now["log_loss"].astype(float).to_dict() == pytest.approx(before["log_loss"].to_dict(), abs=0.001)
    # Only coarse-to-fine searches by other rules now.
    assert now["output"].drop("coarse-to-fine").tolist() == before["output"].drop("coarse-to-fine").tolist()
    assert now["output"]["coarse-to-fine"].str.len().min() > 0
