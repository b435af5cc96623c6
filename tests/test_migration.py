"""What version 1 of the checkpoint format holds must give the results that it gave."""

import numpy as np
import pytest
import torch
from mmengine.runner import load_state_dict

import mmtexttubes.register  # noqa: F401
from mmtexttubes import TextTubesInferencer
from mmtexttubes.apis import training
from mmtexttubes.apis.configs import load_config
from mmtexttubes.apis.schedules import set_iters
from mmtexttubes.models.plus.proposal_head import TubeProposalHead

# Decoded by release 0.1.0.
RELEASED = [
    [[-63.477, 46.312, 12.452], [2.615, 36.041, 12.452], [29.403, -25.246, 12.452]],
    [[-26.342, 24.626, 12.401], [8.101, 25.115, 12.401], [39.375, 10.674, 12.401]],
]


def waves(*shape):
    return torch.arange(np.prod(shape)).float().sin().view(shape)


def test_a_proposal_head_of_version_1_decodes_to_the_same_tubes():
    def decoded(state):
        head = TubeProposalHead(4, strides=(8,), num_convs=0, num_points=3).eval()
        head.load_state_dict(state)
        return head.decode(head([waves(1, 4, 4, 4)]), torch.tensor([[5, 10]]))[0].detach().numpy()

    state = {"out.weight": waves(16, 4, 3, 3) / 10, "out.bias": waves(16)}
    assert decoded(state) == pytest.approx(np.array(RELEASED), abs=2e-3)
    assert torch.equal(state["out.bias"], waves(16))
    assert decoded(state | {"revision": torch.tensor(2)}) != pytest.approx(np.array(RELEASED), abs=1)


@pytest.mark.parametrize(
    "state", [{}, {"out.weight": waves(16, 8, 3, 3)}], ids=["absent", "of another width"]
)
def test_weights_that_do_not_replace_the_head_leave_it_new(state):
    head = TubeProposalHead(4)
    load_state_dict(head, state)
    assert head.revision == 2


def test_a_whole_checkpoint_of_version_1_detects_and_resumes(checkpoint, scenes, tmp_path):
    stored = torch.load(checkpoint, weights_only=True)
    del stored["state_dict"]["proposal_head.revision"]
    stored["meta"]["mmtexttubes"]["format_version"] = 1
    torch.save(stored, old := tmp_path / checkpoint.name)
    head = TextTubesInferencer(old).network.model.proposal_head
    assert torch.equal(head.out.weight[:10], stored["state_dict"]["proposal_head.out.weight"][:10])
    assert not head.out.weight[10:].any()

    cfg = load_config("texttubes_demo", scenes, tmp_path, {"log_level": "ERROR", "resume": True})
    set_iters(cfg, 202)
    resumed = torch.load(training.train(cfg)["checkpoint"], weights_only=True)
    assert resumed["meta"]["iter"] == 202 and resumed["meta"]["mmtexttubes"]["format_version"] == 2
    assert resumed["state_dict"]["proposal_head.revision"] == 1
    assert 0 < resumed["state_dict"]["proposal_head.out.weight"][10:].abs().max() < 0.01
