"""The same as `mmtexttubes publish`."""

import sys

from mmtexttubes.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["publish", *sys.argv[1:]]))
