"""The same as `mmtexttubes test`."""

import sys

from mmtexttubes.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["test", *sys.argv[1:]]))
