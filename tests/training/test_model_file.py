import json
import os

import numpy as np
import pytest
import safetensors.torch
import torch
from safetensors import safe_open

from dctn_ext import ELCNNClassifier, load_model
from dctn_ext.models import DCTN, ELCNN


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"


@pytest.fixture
def saved(path, tree, tones):
    model = ELCNNClassifier(tree, 12000, epochs=1, verbose=False).fit(*tones)
    model.save(path)
    return model


def metadata_of(path):
    with safe_open(path, "pt") as file:
        return json.loads(file.metadata()["dctn_ext"])


def rewrite(path, **changes):
    metadata = json.dumps(metadata_of(path) | changes)
    path.write_bytes(safetensors.torch.save(safetensors.torch.load(path.read_bytes()), {"dctn_ext": metadata}))


def test_a_loaded_model_is_the_saved_one(small, tree, tones, path, device):
    model = small(tree, 12000, scaling="minmax", random_state=3, device=device).fit(*tones)
    model.save(str(path))
    state = torch.get_rng_state()
    loaded = load_model(path, device)
    assert torch.equal(torch.get_rng_state(), state)
    assert type(loaded) is type(model)
    assert loaded.get_params() == model.get_params() | {"verbose": True}
    np.testing.assert_array_equal(loaded.predict_proba(tones[0]), model.predict_proba(tones[0]))
    np.testing.assert_allclose(
        load_model(path, "cpu").predict_proba(tones[0]), model.predict_proba(tones[0]), atol=1e-2
    )

    network = DCTN(tree) if model.kind == "dctn" else ELCNN(4)
    network.load_state_dict(safetensors.torch.load_file(path))
    loaded.save(path.with_name("again"))
    assert path.with_name("again").read_bytes() == path.read_bytes()


def test_metadata(saved, path, tree):
    metadata = metadata_of(path)
    assert len(metadata.pop("sha256")) == 64
    assert metadata == {
        "format_version": 1,
        "model": "elcnn",
        "tree": tree,
        "labels": ["normal", "OR2", "OR1", "IR1"],
        "fs": 12000,
        "window": 256,
        "channel": None,
        "settings": {"scaling": "standard", "kernels": 10, "kernel_size": 16},
        "recipe": {"batch_size": 64, "epochs": 1, "learning_rate": 0.03, "random_state": 0},
    }


def test_integer_labels_stay_integers(tones, path):
    ELCNNClassifier(epochs=1, verbose=False).fit(tones[0], [10, 2] * 32).save(path)
    assert load_model(path).classes_.tolist() == [2, 10]


def test_permissions_are_those_of_any_new_file(saved, path):
    (plain := path.with_name("plain")).touch()
    assert path.stat().st_mode == plain.stat().st_mode


def test_a_failed_write_keeps_the_old_file(saved, path, monkeypatch):
    def full(_):
        raise OSError("No space left on device")

    old = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        saved.set_params(fs=1).save(path)
    assert path.read_bytes() == old
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(b""), "not a model file"),
        (lambda path: path.write_text("file,type,severity\n"), "not a model file"),
        (lambda path: path.write_bytes(path.read_bytes()[:-9]), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-4] + b"1234"), "damaged, since its checksum"),
        (lambda path: rewrite(path, fs=48000.0), "damaged, since its checksum"),
        (lambda path: rewrite(path, format_version=2), "format version 2, newer .* upgrade"),
        (lambda path: safetensors.torch.save_file({"weight": torch.ones(1)}, path), "not a dctn_ext model"),
    ],
)
def test_an_unfit_file_is_refused(saved, path, spoil, message):
    spoil(path)
    with pytest.raises(ValueError, match=f"model.safetensors: .*{message}"):
        load_model(path)
