"""From nothing to a trained detector and its pictures, with no download."""

from itertools import count
from pathlib import Path
from typing import Any

from mmtexttubes.apis.configs import load_config
from mmtexttubes.apis.schedules import set_iters
from mmtexttubes.apis.training import test, train
from mmtexttubes.datasets.synthetic.generate import generate_dataset

CONFIG, TRAIN_SCENES, TEST_SCENES = "texttubes_demo", 1000, 100


def demo(work_dir: str | Path, iters: int) -> dict[str, Any]:
    """Generate scenes, train on them and score unseen ones. A folder in use gets a new numbered one inside."""
    folder = Path(work_dir).absolute()
    if folder.exists() and any(folder.iterdir()):
        folder = next(path for number in count(2) if not (path := folder / f"run_{number}").exists())
    data, pictures = folder / "scenes", folder / "pictures"
    generate_dataset(data, TRAIN_SCENES, TEST_SCENES, style="simple", size=192)
    options = {"log_level": "ERROR"}
    cfg = load_config(CONFIG, data, folder, options)
    cfg.custom_hooks = [dict(type="TubeProgressHook")]
    set_iters(cfg, iters)
    checkpoint = train(cfg)["checkpoint"]

    cfg = load_config(CONFIG, data, folder, options)
    cfg.default_hooks.visualization = dict(type="TubeVisualizationHook", out_dir=str(pictures))
    paths = {
        "checkpoint": checkpoint,
        "test_images": str(data / "textdet_imgs/test"),
        "pictures": str(pictures),
    }
    return test(cfg, checkpoint) | paths
