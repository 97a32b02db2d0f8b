import sys

from tb_nan_plugin.cli import main

sys.exit(main())
