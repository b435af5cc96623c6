import torch
from averaging import write_mean

from mmtexttubes.checkpoints.files import read_checkpoint, write_checkpoint
from mmtexttubes.checkpoints.stored import StoredModel


def test_weights_are_averaged_by_their_shares_and_the_rest_is_the_last_files(tmp_path):
    shares = {}
    for number, share in (1, 0.25), (5, 0.75):
        weights = {"weight": torch.tensor([number, -2.0 * number]), "batches": torch.tensor(number)}
        meta = StoredModel(threshold=number / 10).to_meta()
        write_checkpoint(file := tmp_path / f"{number}.safetensors", {"state_dict": weights, "meta": meta})
        shares[str(file)] = share
    write_mean(shares, tmp_path / "mean.safetensors")
    mean = read_checkpoint(tmp_path / "mean.safetensors")
    assert {key: value.tolist() for key, value in mean["state_dict"].items()} == {
        "weight": [4, -8],
        "batches": 5,
    }
    assert StoredModel.from_checkpoint(mean).threshold == 0.5
