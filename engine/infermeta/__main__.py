import sys

from infermeta.cli.main import main

sys.exit(main())
