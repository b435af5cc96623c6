"""The same as `mmtexttubes benchmark`."""

import sys

from mmtexttubes.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["benchmark", *sys.argv[1:]]))
