import sys

from tilefold.cli import main

sys.exit(main())
