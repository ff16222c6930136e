import sys

from probes.commands import main

sys.exit(main())
