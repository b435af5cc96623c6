"""The same as `mmtexttubes train`."""

import sys

from mmtexttubes.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
