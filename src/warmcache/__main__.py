import sys

from warmcache.cli import main

sys.exit(main())
