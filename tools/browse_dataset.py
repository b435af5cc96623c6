"""The same as `mmtexttubes browse`."""

import sys

from mmtexttubes.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["browse", *sys.argv[1:]]))
