import sys

from mmtexttubes.cli.main import main

sys.exit(main())
