import sys

from mpiga.cli.main import main

sys.exit(main())
