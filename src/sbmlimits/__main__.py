"""`python -m sbmlimits` is the `sbmlimits` command."""

from sbmlimits.cli.main import main

raise SystemExit(main())
