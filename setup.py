"""Ships `configs/` and `tools/` inside the package, in the `.mim` folder where OpenMMLab looks for them."""

import shutil
from pathlib import Path

from setuptools import find_packages, setup
from setuptools.command.build_py import build_py


class BuildWithMim(build_py):
    def run(self):
        super().run()
        mim = Path(self.build_lib, "mmtexttubes", ".mim")
        shutil.rmtree(mim, ignore_errors=True)
        for folder in ("configs", "tools"):
            shutil.copytree(folder, mim / folder, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy("model-index.yml", mim)


setup(packages=find_packages(include=["mmtexttubes*"]), cmdclass={"build_py": BuildWithMim})
