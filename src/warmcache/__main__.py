import sys

if not sys.flags.safe_path:
    # This is the working directory, where a user's module could hide a standard module.
    del sys.path[0]

from warmcache.cli import main

sys.exit(main())
